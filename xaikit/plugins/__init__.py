"""The hooks, the registry that they fill, and what ships with xaikit."""
