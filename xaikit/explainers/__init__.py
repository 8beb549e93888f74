"""The built-in explainers, one to a file."""
