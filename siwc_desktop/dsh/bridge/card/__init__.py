"""What DSH's own pages show of the plan. The plugin's browser half only draws it."""
