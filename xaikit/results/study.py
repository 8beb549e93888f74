"""The outcome of a study: what `study.json` holds, with tables on top."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.core.files import as_csv
from xaikit.core.storage import as_json_values, damaged, read_stored, versions
from xaikit.results.jobs import PAGE, Job, save_job
from xaikit.results.result import Result, load
from xaikit.results.study_tables import PaperTable

FORMAT_VERSION = 2
FILE_NAME = "study.json"
_OF_A_RUN = ("test_score", "white_box_score", "white_box_fidelity")

RunKey = tuple[str, str, int]
"""A data set, a model and a seed."""


@dataclass(frozen=True, repr=False)
class Study:
    """What `xaikit.study` found. Print it for the finding in words; a notebook shows the report."""

    data: dict[str, Any]
    """Exactly what `study.json` holds."""
    results: Mapping[RunKey, Result | Path] = field(default_factory=dict, compare=False)
    """Each run's own result, or its file."""

    @classmethod
    def of(cls, records: dict[str, Any], results: Mapping[RunKey, Result]) -> "Study":
        runs = [
            run | {"page": f"{_folder_of(_key(run))}/{PAGE}" if _key(run) in results else None}
            for run in records["runs"]
        ]
        run = {"command": None, "versions": versions()}
        return cls(
            as_json_values({"format_version": FORMAT_VERSION, "run": run, **records, "runs": runs}), results
        )

    @classmethod
    def load(cls, path: str | Path) -> "Study":
        """Read back a study, from its folder or its `study.json`."""
        data = read_stored(path, FILE_NAME, "study", holding="ranking", newest=FORMAT_VERSION)
        folder = Path(path).absolute() if Path(path).is_dir() else Path(path).absolute().parent
        try:
            files = {
                _key(run): folder / _folder_of(_key(run)) / "result.json"
                for run in data["runs"]
                if run.get("page")
            }
        except (LookupError, TypeError, AttributeError) as error:
            raise damaged(path, error) from error
        return cls(data, {key: file for key, file in files.items() if file.is_file()})

    def with_command(self, command: str) -> "Study":
        """The study, with the command line that repeats it."""
        return replace(self, data=self.data | {"run": self.data["run"] | {"command": command}})

    def without_rows(self) -> "Study":
        """The study with nothing about any single row, as `Result.without_rows` gives for one run."""
        grid = self.data["grid"]
        datasets = {name: dataset | {"notes": []} for name, dataset in grid["datasets"].items()}
        runs = [
            run | {"failures": dict.fromkeys(run["failures"], "the cause is withheld")}
            for run in self.data["runs"]
        ]
        results = {key: self.result(*key).without_rows() for key in self.results}
        return Study(self.data | {"grid": grid | {"datasets": datasets}, "runs": runs}, results)

    def result(self, dataset: str, model: str, seed: int = 0) -> Result:
        """One run's own result: its explanations, and its scores row by row.

        Parameters
        ----------
        dataset, model, seed
            As in the study's `table`.

        Returns
        -------
        Result
            As from `xaikit.compare`, without the agreement tables, the ladder and the drivers.

        Examples
        --------
        >>> study.result("iris", "mlp", seed=0).row_scores
        """
        if (result := self.results.get((dataset, model, seed))) is None:
            raise XaikitError(
                f"the study holds no result of {model!r} on {dataset!r} under the seed {seed!r}"
            )
        return load(result) if isinstance(result, Path) else result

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

    @property
    def paired_tests(self) -> pd.DataFrame:
        """For each question and pair of explainers, the lead of `a` over `b` on the same runs.

        `mean`, `low` and `high` are the lead and its 95% interval. `p` is from a paired t-test over seeds,
        `p_holm` allows for all the pairs on that question, and `pairs` counts the runs.
        """
        columns = ["question", "a", "b", "mean", "low", "high", "p", "p_holm", "pairs"]
        return pd.DataFrame(self.data.get("paired_tests", []), columns=columns)

    def to_csv(self) -> str:
        """The table for a paper: a line for each explainer, with each score's mean, low and high."""
        return as_csv(PaperTable.of(self.data).frame())

    def to_markdown(self) -> str:
        """The table for a paper, with its caption, as Markdown."""
        return PaperTable.of(self.data).markdown()

    def to_latex(self) -> str:
        """The table for a paper, with its caption, as LaTeX. It needs booktabs and graphicx."""
        return PaperTable.of(self.data).latex()

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write the study, its tables, its report and each run's result into `folder`.

        Gives the report's path. A study of other data sets or models is replaced only with `overwrite`.
        """
        from xaikit.report import page
        from xaikit.report.study import render

        texts = {
            FILE_NAME: json.dumps(self.data, allow_nan=False),
            "study.csv": as_csv(self.table),
            "study-tests.csv": as_csv(self.paired_tests),
            "study-table.csv": self.to_csv(),
            "study-table.md": self.to_markdown(),
            "study-table.tex": self.to_latex(),
        }
        for key in self.results:
            # Not through `data`, which would keep every run's numbers as lists.
            data, own = as_json_values(self.result(*key).record), _folder_of(key)
            texts |= {
                f"{own}/result.json": json.dumps(data, allow_nan=False),
                f"{own}/{PAGE}": page.render(data),
            }
        replaced = []
        with suppress(XaikitError):
            earlier = Study.load(Path(folder).expanduser()).results
            replaced = [
                file for key, file in earlier.items() if key not in self.results and isinstance(file, Path)
            ]
        report = save_job(folder, Job.of("study", self.data), texts, render(self.data), overwrite)
        # The runs of the study that this one replaces would pass for its own.
        for file in replaced:
            with suppress(OSError):
                file.unlink()
                file.with_name(PAGE).unlink()
                file.parent.rmdir()
        return report

    def __repr__(self) -> str:
        from xaikit.report.study import finding

        return finding(self.data)

    def _repr_html_(self) -> str:
        from xaikit.report.study import render_for_notebook

        return render_for_notebook(self.data)


def _key(run: Mapping[str, Any]) -> RunKey:
    return run["dataset"], run["model"], run["seed"]


def _folder_of(key: RunKey) -> str:
    """A name that any file system takes. A digest keeps apart the names that would be spelt alike."""
    parts = []
    for name in map(str, key):
        plain = re.sub(r"[^a-z0-9-]+", "-", name.lower())[:40]
        parts.append(name if plain == name else f"{plain}-{sha256(ascii(name).encode()).hexdigest()[:6]}")
    return f"runs/{'_'.join(parts)}"
