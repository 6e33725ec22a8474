"""What its stylesheets make of a web page's text."""
