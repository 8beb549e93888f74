"""Reasoning with a model made of components: forward, abductive and diagnostic. `api.py` is the way in."""
