"""The annotation page: its state, its background training, its server and its static files."""
