"""A conversation in, DSH's chunks out."""
