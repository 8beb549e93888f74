"""Trees, linear models and small networks, read into compiled loops."""
