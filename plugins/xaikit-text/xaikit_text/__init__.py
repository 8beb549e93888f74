"""Offers the modality `text`. Every xaikit command imports this file, so it loads nothing else."""

from xaikit import Entry, hookimpl


@hookimpl
def xaikit_modalities() -> list[Entry]:
    return [Entry("text", "texts, whose features are words", "xaikit_text.modality:Texts")]
