"""The Account page and its own widgets."""
