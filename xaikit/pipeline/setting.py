"""What a comparison on a table starts from: the split, the black box and the case."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.interface import Case, Remember, afresh
from xaikit.core.progress import Progress
from xaikit.data.tables.table import Table
from xaikit.metrics import performance
from xaikit.models.adapters.outputs import outputs_to_explain
from xaikit.models.black_box import BlackBox


@dataclass(frozen=True)
class Setting:
    training: Table
    held_out: Table
    make_model: Callable[[Table, Progress], BlackBox]
    is_stock: bool
    """The model is trained here, so it has seen no held-out row and can be trained again."""
    rows: int
    background: int
    seed: int
    jobs: int | None
    progress: Progress
    explained_class: Any = None
    remember: Remember = afresh
    check: Callable[[BlackBox, pd.DataFrame], BlackBox] = lambda model, _: model
    """See `Subject.check`."""

    def case(self) -> Case:
        """The first held-out rows, against the first training rows. Both are already shuffled."""
        schema = self.training.schema
        self.progress("training the black box", 0.0)
        model = self.make_model(self.training, self.progress)
        for used in (self.held_out.X.iloc[: self.rows], self.training.X.iloc[: self.background]):
            model = self.check(model, used)
        rows = schema.encode(self.held_out.X.iloc[: self.rows])
        return Case(
            model,
            rows,
            outputs=outputs_to_explain(model, rows, self.explained_class),
            background=schema.encode(self.training.X.iloc[: self.background]),
            features=schema.names,
            discrete=schema.discrete,
            seed=self.seed,
            training=self.training,
            jobs=self.jobs,
            progress=self.progress,
            remember=self.remember,
        )

    def black_box_record(self, case: Case) -> dict[str, Any]:
        held_out = self.held_out
        predicted = case.model.predict(held_out.schema.encode(held_out.X))
        score = performance.score(held_out.y, predicted, held_out.task)
        scored = score.named("test_score")
        if not held_out.labelled:
            scored = dict.fromkeys(scored)
        return {"name": case.model.name, **scored, "trained_here": self.is_stock, "scale": case.model.scale}

    def row_records(self, case: Case) -> dict[str, Any]:
        shown = self.held_out.X.iloc[: self.rows]
        return {
            "ids": shown.index.tolist(),
            "values": shown.to_numpy(dtype=object),
            "actual": self.held_out.y[: self.rows],
            "explained_class": [case.model.classes[i] for i in case.outputs] if case.model.classes else None,
            "output": case.model(case.rows)[np.arange(len(case.rows)), case.outputs],
        }

    def dataset_record(self, table: Table, case: Case) -> dict[str, Any]:
        digest = pd.util.hash_pandas_object(table.X.assign(**{table.target: table.y}), index=False).to_numpy()
        return {
            "name": table.name,
            "rows": len(table.y),
            "features": case.features,
            "target": table.target,
            "task": table.task,
            "classes": case.model.classes,
            "training_rows": len(self.training.y),
            "held_out_rows": len(self.held_out.y),
            "background_rows": len(case.background),
            "hash": sha256(digest).hexdigest()[:16],
            "notes": (*case.model.notes, *table.notes),
        }
