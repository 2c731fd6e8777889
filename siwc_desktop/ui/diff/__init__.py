"""The diff viewer. Pages use `viewer.DiffViewer`."""
