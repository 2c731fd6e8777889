"""From DSH's conversation to the body of a request. No I/O."""
