"""Leaving: everything that this app set up is listed, and then removed."""
