"""Putting questions to the SMT solver."""
