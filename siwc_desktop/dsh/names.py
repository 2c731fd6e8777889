"""Names that DSH gives its files."""

#: A layer of patches: the user's own in a profile or the home, or a bundle's.
PATCH = "cordis.patch.yml"
