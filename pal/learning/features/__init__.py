"""What a model knows about each token."""
