"""Training a project's models: gathering what they learn from, and recording how they were made."""
