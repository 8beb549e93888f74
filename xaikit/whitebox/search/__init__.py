"""Grammatical evolution, from a table to candidate models."""
