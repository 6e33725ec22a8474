"""Marks on the characters of a text, as annotation tools exchange them."""
