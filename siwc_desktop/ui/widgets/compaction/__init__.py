"""The Compaction page's two views: the coverage, and the review of one change."""
