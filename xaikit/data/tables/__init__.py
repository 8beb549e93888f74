"""Tables: reading files, the schema of their columns, and the built-in ones."""
