"""From what the pages of a PDF draw, back to the text that they were made from."""
