"""Offers the metric `rank_biased_overlap`."""

from xaikit import Entry, hookimpl


@hookimpl
def xaikit_metrics() -> list[Entry]:
    summary = "the overlap of the top features at every depth, with the top weighted most"
    return [Entry("rank_biased_overlap", summary, "xaikit_rbo.metric:rank_biased_overlap")]
