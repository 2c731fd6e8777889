"""Everything that knows DeepSeek Harness."""
