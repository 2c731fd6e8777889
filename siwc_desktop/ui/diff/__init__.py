"""The diff viewer. `viewer.DiffViewer` is its public face."""
