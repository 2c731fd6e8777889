"""What knows neither OpenAI nor DSH: errors, translation, files, locks, YAML and diffs."""
