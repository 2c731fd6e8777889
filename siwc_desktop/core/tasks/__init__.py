"""What each of DSH's sessions is doing on the plan, and what it has used."""
