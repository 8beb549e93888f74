"""TENet (Sipper, "Task and Explanation Network"): one backbone names an image's classes and words."""

from xaikit.core.extras import require_torch

require_torch("work on images")
