"""Private, opt-in timing of attempts: taking it, storing it and making sense of it."""
