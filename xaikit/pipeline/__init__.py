"""Runs a comparison, and gives a `Result`."""
