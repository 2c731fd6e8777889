"""The Models page and its own widgets."""
