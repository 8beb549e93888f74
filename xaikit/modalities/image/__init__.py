"""Comparing and explaining on images. Start with `flow.py`."""
