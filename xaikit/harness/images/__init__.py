"""Comparing and explaining on images. `flow.py` reads from top to bottom."""

from xaikit.extras import require_torch

require_torch("work on images")
