"""How good explanations are, and why they differ."""
