"""Finished pieces of work, kept on disk under a key of everything that they depend on."""

from xaikit.pipeline.cache.store import remembering

__all__ = ["remembering"]
