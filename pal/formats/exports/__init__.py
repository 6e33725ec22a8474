"""The writers of a corpus. `pal.formats.corpora` lists them."""
