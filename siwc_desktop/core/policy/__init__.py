"""The request policy: its settings, their rules, and the ways people write them."""
