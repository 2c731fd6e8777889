"""The files that all processes share."""
