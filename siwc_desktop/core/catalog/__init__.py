"""Each account's models."""
