"""Moving all settings to another computer."""
