"""The Harness page and its own widgets."""
