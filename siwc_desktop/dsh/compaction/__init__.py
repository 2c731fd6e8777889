"""Compaction: what is in force in each preset, and the optional, reviewed bundle."""
