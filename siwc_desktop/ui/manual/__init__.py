"""The manual, read from the files that ship with the app."""
