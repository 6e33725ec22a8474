"""Sentences, spans, documents and tags: the types that every other package shares."""
