"""The compaction repair: which presets have it, and the reviewed bundle that brings it."""
