"""The theme and the widgets that every page uses."""
