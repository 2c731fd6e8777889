"""What DSH's own pages show of the plan. The plugin's browser script only draws it."""
