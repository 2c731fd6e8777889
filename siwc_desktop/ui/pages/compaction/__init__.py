"""The Compaction page and its own widgets."""
