"""Web search on the plan."""
