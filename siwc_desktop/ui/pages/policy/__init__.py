"""The Request policy page and its own widgets."""
