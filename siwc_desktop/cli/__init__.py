"""The siwc command."""
