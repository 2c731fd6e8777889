"""The Timing page and its own widgets."""
