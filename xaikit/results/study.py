"""The outcome of a study: what `study.json` holds, with tables on top."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from xaikit.core.files import as_csv
from xaikit.core.storage import as_json_values, read_stored, versions
from xaikit.results.jobs import Job, save_job

FORMAT_VERSION = 2
FILE_NAME = "study.json"
_OF_A_RUN = ("test_score", "white_box_score", "white_box_fidelity")


@dataclass(frozen=True, repr=False)
class Study:
    data: dict[str, Any]
    """Exactly what `study.json` holds."""

    @classmethod
    def of(cls, found: dict[str, Any]) -> "Study":
        run = {"command": None, "versions": versions()}
        return cls(as_json_values({"format_version": FORMAT_VERSION, "run": run, **found}))

    @classmethod
    def load(cls, path: str | Path) -> "Study":
        """Read back a study, from its folder or its `study.json`."""
        return cls(read_stored(path, FILE_NAME, "study", holding="ranking", newest=FORMAT_VERSION))

    def with_command(self, command: str) -> "Study":
        """The study, with the command line that repeats it."""
        return Study(self.data | {"run": self.data["run"] | {"command": command}})

    @property
    def table(self) -> pd.DataFrame:
        """A row for each data set, model, seed and explainer."""
        records = [
            {key: run[key] for key in ("dataset", "model", "seed")}
            | {"explainer": name}
            | {key: run.get(key) for key in _OF_A_RUN}
            | run["scores"].get(name, {})
            | {"failure": run["failures"].get(name) or run["failures"].get(run["model"])}
            for run in self.data["runs"]
            for name in self.data["grid"]["explainers"]
        ]
        table = pd.DataFrame(records)
        return table[sorted(table.columns, key=lambda column: {"seconds": 1, "failure": 2}.get(column, 0))]

    @property
    def ranking(self) -> pd.DataFrame:
        """By the score on the study's question. Those that cannot be parted share a rank."""
        return pd.DataFrame(
            self.data["ranking"]["places"], columns=["explainer", "rank", "mean", "low", "high"]
        )

    @property
    def scores(self) -> pd.DataFrame:
        """The ranking on every question, as `explainer, question, rank, mean, low, high, grade`."""
        rankings = self.data.get("by_question", {}).items()
        places = [place | {"question": name} for name, ranking in rankings for place in ranking["places"]]
        return pd.DataFrame(places, columns=["explainer", "question", "rank", "mean", "low", "high", "grade"])

    @property
    def verdict(self) -> dict[str, str | None]:
        """`best` names an explainer; where it is None, `cannot_tell` says why."""
        return {key: self.data["ranking"][key] for key in ("best", "cannot_tell")}

    @property
    def agreement(self) -> pd.DataFrame:
        return pd.DataFrame(self.data["agreement"], columns=["a", "b", "metric", "mean", "low", "high"])

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write `study.json`, `study.csv` and `report.html` into `folder`, and give the report's path.

        A study of other data sets or models is replaced only with `overwrite`.
        """
        from xaikit.report.study import render

        texts = {FILE_NAME: json.dumps(self.data, allow_nan=False), "study.csv": as_csv(self.table)}
        return save_job(folder, Job.of("study", self.data), texts, render(self.data), overwrite)

    def __repr__(self) -> str:
        from xaikit.report.study import finding

        return finding(self.data)

    def _repr_html_(self) -> str:
        from xaikit.report.study import render_for_notebook

        return render_for_notebook(self.data)
