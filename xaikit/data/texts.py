"""Telling texts from other data. The plugin xaikit-text explains them."""

from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError


def are_texts(data: Any) -> bool:
    """A list, Series or flat array of strings. It may have gaps."""
    if not (isinstance(data, list | tuple) or (hasattr(data, "tolist") and np.ndim(data) == 1)):
        return False
    return pd.api.types.infer_dtype(data, skipna=True) == "string"


def are_sentences(data: Any) -> bool:
    """Texts that are no column of categories: most of them differ, and some have several words."""
    if not are_texts(data):
        return False
    texts = [text for text in data if isinstance(text, str)]
    return len(set(texts)) > len(texts) / 2 and any(" " in text for text in texts)


def needs_plugin() -> XaikitError:
    return XaikitError(
        "explaining text needs the plugin xaikit-text; "
        "in xaikit's source folder, run: pip install ./plugins/xaikit-text"
    )
