"""Images as a kind of input. Start with `modality.py`."""
