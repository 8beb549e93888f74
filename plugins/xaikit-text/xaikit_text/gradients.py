"""Integrated gradients (Sundararajan, Taly and Yan, 2017) on a transformer's token embeddings."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from captum import attr

from xaikit import Case, Explanation, Traits, XaikitError
from xaikit_text.transformer import TOKENS_AT_ONCE, Transformer
from xaikit_text.words import Text

MOST_GAP, STEP_FACTORS = 0.02, (1, 4, 16)
"""The steps grow until the values add up to within this share of their total size."""


@dataclass(frozen=True)
class TextIntegratedGradients:
    """Each value is the sum over a word's tokens, along a line from the padding token's embedding."""

    steps: int

    traits: ClassVar = Traits(("text",), shares_noise=False, model_agnostic=False, check_rows=3)

    def explain(self, case: Case) -> Explanation:
        model = case.model.source
        if not (isinstance(model, Transformer) and model.tokenizer.is_fast):
            raise XaikitError(
                "on text, integrated-gradients needs a Hugging Face model with a fast tokenizer"
            )
        answers = []
        with model.evaluating():
            for row in range(len(case.rows)):
                answers.append(self._of_row(model, case, row))
                case.progress("texts", (row + 1) / len(case.rows))
        values, base = map(np.array, zip(*answers, strict=True))
        method = f"{self.steps} or more Gauss-Legendre steps"
        return Explanation(values, base=base, method=method, deterministic=True)

    def _of_row(self, model: Transformer, case: Case, row: int) -> tuple[np.ndarray, float]:
        text = Text.of(string := str(case.rows[row]))
        encoded = model.encode(string, return_offsets_mapping=True)
        word_of = np.array(
            [text.word_at[start:end].max(initial=-1) for start, end in encoded["offset_mapping"]]
        )
        tokens = np.array(encoded["input_ids"])
        padding = model.tokenizer.pad_token_id
        blank = np.where(word_of < 0, tokens, model.tokenizer.eos_token_id if padding is None else padding)

        def output(embeddings: torch.Tensor) -> torch.Tensor:
            logits = model.module(inputs_embeds=embeddings).logits.double()
            return _on_scale(logits, model, case, int(case.outputs[row]))

        with torch.no_grad():
            ends = torch.as_tensor(np.stack([tokens, blank]), device=model.module.device)
            inputs, baseline = model.module.get_input_embeddings()(ends).split(1)
            whole, base = float(output(inputs)), float(output(baseline))
        size = max(TOKENS_AT_ONCE // 2 // len(tokens), 1)
        for factor in STEP_FACTORS:
            cells = attr.IntegratedGradients(output).attribute(
                inputs, baseline, n_steps=self.steps * factor, internal_batch_size=size
            )
            values = np.bincount(
                word_of + 1, cells[0].sum(dim=1).detach().cpu().numpy(), len(text.words) + 1
            )[1:]
            if abs(base + values.sum() - whole) <= MOST_GAP * np.abs(values).sum():
                break
        return values, base


def _on_scale(logits: torch.Tensor, model: Transformer, case: Case, output: int) -> torch.Tensor:
    own, scale = logits[:, output], case.model.scale
    if model.module.config.problem_type == "regression" or (case.model.classes and scale == "value"):
        return own
    if not model.has_sigmoid:
        own = own - logits[:, np.arange(logits.shape[1]) != output].logsumexp(dim=1)
    return own if scale == "log-odds" else own.sigmoid()
