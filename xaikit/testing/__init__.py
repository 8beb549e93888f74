"""The checks of `xaikit check-plugin`, for a plugin's own tests.

def test_the_plugin_keeps_xaikits_contract():
    xaikit.testing.check_plugin("my-explainer")
"""

from xaikit.testing.runner import Outcome, check_plugin, run_checks

__all__ = ["Outcome", "check_plugin", "run_checks"]
