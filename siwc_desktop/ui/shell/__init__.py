"""The app and its window, around the pages."""
