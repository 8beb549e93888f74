"""The built-in checks. They register through the same hook as any other."""
