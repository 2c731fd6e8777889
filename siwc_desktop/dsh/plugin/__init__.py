"""Our plugin in a profile: its state, and installing or removing it."""
