"""DSH on this computer: its commands, its profiles and their packages."""
