"""The expression tree: its text, its algebra and its value on a table."""
