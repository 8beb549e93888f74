"""A Hugging Face classifier."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from xaikit import BlackBox, XaikitError
from xaikit.core.errors import describe
from xaikit.core.threads import slices
from xaikit_text.models import remembered

try:
    import torch
    import transformers
except ImportError as error:
    raise XaikitError(
        "a Hugging Face model needs torch and transformers; "
        'in xaikit\'s source folder, run: pip install "./plugins/xaikit-text[transformers]"'
    ) from error

TOKENS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Transformer:
    module: Any
    tokenizer: Any

    @classmethod
    def of(cls, model: Any) -> "Transformer":
        """From a pipeline, a model, a model and its tokenizer, or a name on the hub or a folder."""
        if isinstance(model, transformers.Pipeline):
            model = model.model, model.tokenizer
        try:
            if isinstance(model, str | Path):
                model = _loaded(str(Path(model).expanduser()) if str(model).startswith("~") else str(model))
            if not isinstance(model, tuple):
                model = model, transformers.AutoTokenizer.from_pretrained(model.name_or_path)
            module, tokenizer = model
        except XaikitError:
            raise
        except Exception as error:
            raise XaikitError(f"cannot load the model and its tokenizer: {describe(error)}") from error
        if not any(kind.__name__.endswith("ForSequenceClassification") for kind in type(module).__mro__):
            raise XaikitError(f"{type(module).__name__} is no classifier of whole texts")
        return cls(module, tokenizer)

    @property
    def has_sigmoid(self) -> bool:
        """As in the text-classification pipeline."""
        config = self.module.config
        return config.problem_type == "multi_label_classification" or config.num_labels == 1

    @cached_property
    def window(self) -> int:
        """The most tokens that it reads."""
        positions = getattr(self.module.config, "max_position_embeddings", -1)
        return min(self.tokenizer.model_max_length, positions if positions > 0 else 1 << 20)

    def black_box(self) -> BlackBox:
        config, logits = self.module.config, remembered(self._logits)
        name = self.module.name_or_path or type(self.module).__name__
        if config.problem_type == "regression":
            return BlackBox(name, logits, source=self)

        def probabilities(batch: Any) -> np.ndarray:
            return expit(logits(batch)) if self.has_sigmoid else softmax(logits(batch), axis=1)

        if config.num_labels == 1:
            return BlackBox(name, probabilities, source=self)
        classes = tuple(config.id2label[place] for place in range(config.num_labels))
        return BlackBox(name, probabilities, classes, source=self, scores=logits)

    def encode(self, texts: str | list[str], **options: Any) -> Any:
        return self.tokenizer(texts, truncation=True, max_length=self.window, **options)

    def part_read(self, text: str) -> str:
        """The start of the text that fits the window."""
        if not self.tokenizer.is_fast:
            return text
        spans = self.encode(text, return_offsets_mapping=True)["offset_mapping"]
        return text if len(spans) < self.window else text[: max(end for _, end in spans)]

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Without dropout. The user's model is left in the mode that it had."""
        modes = [(layer, layer.training) for layer in self.module.modules()]
        self.module.eval()
        try:
            yield
        finally:
            for layer, mode in modes:
                layer.training = mode

    def _logits(self, texts: list[str]) -> np.ndarray:
        """Texts of one length run together, so no time goes to padding."""
        encoded, by_length = self.encode(texts), defaultdict(list)
        for place, tokens in enumerate(encoded["input_ids"]):
            by_length[len(tokens)].append(place)
        logits = np.empty((len(texts), self.module.config.num_labels))
        # A decoder without a padding token refuses a batch.
        most = 1 if getattr(self.module.config, "pad_token_id", None) is None else TOKENS_AT_ONCE
        with self.evaluating(), torch.no_grad():
            for length, places in by_length.items():
                for some in slices(len(places), most // max(length, 1)):
                    inputs = {
                        name: torch.tensor([each[place] for place in places[some]], device=self.module.device)
                        for name, each in encoded.items()
                    }
                    logits[places[some]] = self.module(**inputs).logits.float().cpu().numpy()
        return logits


def _loaded(name: str) -> Any:
    module, report = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, output_loading_info=True, trust_remote_code=False
    )
    if report["missing_keys"]:
        raise XaikitError(f"{name} was not trained to classify texts, so its answers would be random")
    return module
