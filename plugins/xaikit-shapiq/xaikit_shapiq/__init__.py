"""Offers the explainer `shapiq`. The library itself loads only when a run asks for it."""

from xaikit import Entry, hookimpl


@hookimpl
def xaikit_explainers() -> list[Entry]:
    return [Entry("shapiq", "Shapley values and each row's strongest pair", "xaikit_shapiq.explainer:Shapiq")]
