"""The Network page and its own widgets."""
