"""The explainers that need torch: Captum's, TENet's words, and the image forms of lime, shap and ge."""

from xaikit.core.extras import require_torch

require_torch("this explainer")
