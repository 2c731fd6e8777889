"""What is running now, and the ledger of what was used. Neither holds content or a session ID."""
