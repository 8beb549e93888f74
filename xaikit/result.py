"""The outcome of a comparison: what `result.json` holds, with tables on top."""

import html
import json
import math
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from xaikit import __version__
from xaikit.core.errors import XaikitError
from xaikit.core.interface import Explanation
from xaikit.core.jobs import Job, save_job

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1
_AGREEMENT_COLUMNS = ["a", "b", "metric", "k", "mean", "low", "high", "chance", "ceiling"]


@dataclass(frozen=True, repr=False)
class Result:
    data: dict[str, Any]
    """Exactly what `result.json` holds."""

    @classmethod
    def of(cls, found: dict[str, Any], *, seed: int) -> "Result":
        run = {"seed": seed, "command": None, "versions": versions()}
        return cls(as_json_values({"format_version": FORMAT_VERSION, "run": run, **found}))

    @property
    def agreement(self) -> pd.DataFrame:
        """Agreement between the numbers as each explainer prints them."""
        return pd.DataFrame(self.data["agreement"], columns=_AGREEMENT_COLUMNS)

    @property
    def agreement_converted(self) -> pd.DataFrame:
        """Agreement once the numbers are all contributions."""
        return pd.DataFrame(self.data["agreement_converted"], columns=_AGREEMENT_COLUMNS)

    @property
    def explanations(self) -> dict[str, Explanation]:
        def array(values: Any) -> Any:
            return None if values is None else np.array(values, dtype=float)

        return {
            name: Explanation(
                array(one["values"]),
                one["unit"],
                array(one["converted"]),
                array(one["base"]),
                one["method"],
                words=one["words"],
                rows=self.rows,
            )
            for name, one in self.data["explanations"].items()
        }

    @property
    def rows(self) -> pd.DataFrame:
        """The explained rows, in the order of every explanation."""
        return self._by_row(self.data["rows"]["values"])

    @property
    def ladder(self) -> pd.DataFrame:
        """Each step's share of the gap with its interval, and its mean size over SHAP's."""
        steps = (self.data["ladder_detail"] or {"steps": {}})["steps"]
        table = pd.DataFrame(list(steps.values()), list(steps), ["mean", "low", "high", "size"])
        return table.rename(columns={"mean": "share"})

    @property
    def ladder_steps(self) -> dict[str, pd.DataFrame]:
        """Each step, for each row and feature."""
        steps = (self.data["ladder_detail"] or {"steps": {}})["steps"]
        return {name: self._by_row(step["values"]) for name, step in steps.items()}

    @property
    def checks(self) -> pd.DataFrame:
        """Faithfulness, stability and the control run, for each explainer of the black box."""
        return pd.DataFrame(self.data["checks"], columns=["explainer", "check", "mean", "low", "high"])

    @property
    def verdict(self) -> dict[str, Any]:
        """`trust` lists the explainers to believe; where it is empty, `cannot_tell` says why."""
        return self.data["verdict"]

    @property
    def failures(self) -> dict[str, str]:
        return self.data["failures"]

    @property
    def figures(self) -> dict[str, "Figure"]:
        """The report's charts, as Matplotlib figures: `result.figures["ladder"].savefig("ladder.svg")`."""
        from xaikit.report.page import figures

        return figures(self.data)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write `result.json` and `report.html` into `folder`, and give the report's path.

        The result of a different job (other data, target or model) is replaced only with `overwrite`.
        """
        from xaikit.report.page import render

        texts = {"result.json": json.dumps(self.data, allow_nan=False)}
        return save_job(folder, Job.of("compare", self.data), texts, render(self.data), overwrite)

    def __repr__(self) -> str:
        from xaikit.report.sentences import findings

        return "\n".join(finding.text for finding in findings(self.data))

    def _repr_html_(self) -> str:
        from xaikit.report.page import render

        return in_frame(render(self.data))

    def _by_row(self, values: Any) -> pd.DataFrame:
        return pd.DataFrame(values, self.data["rows"]["ids"], self.data["dataset"]["features"])


def load(path: str | Path) -> Result:
    """Read back a result, from its folder or its `result.json`."""
    return Result(read_stored(path, "result.json", "compare", holding="explanations", newest=FORMAT_VERSION))


def read_stored(path: str | Path, name: str, command: str, *, holding: str, newest: int) -> dict[str, Any]:
    """What `command` wrote as the file `name`. It is known by the key that it is `holding`."""
    path = Path(path, name) if Path(path).is_dir() else Path(path)
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise XaikitError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise XaikitError(f"{path} is not valid JSON: {error}") from error
    if not (isinstance(data, dict) and isinstance(data.get("format_version"), int) and holding in data):
        raise XaikitError(f"{path} is not a result of xaikit {command}")
    if data["format_version"] > newest:
        raise XaikitError(
            f"{path} has format {data['format_version']}, from a newer xaikit; upgrade to read it"
        )
    return data


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "pandas", "scikit-learn", "numba")}
    return {"xaikit": __version__, "python": platform.python_version(), **libraries}


def in_frame(page: str) -> str:
    """For a notebook: in a frame of its own, so that the page's styles and ids stay apart."""
    attributes = 'title="xaikit report" sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0"'
    return f'<iframe {attributes} srcdoc="{html.escape(page)}"></iframe>'


def as_json_values(value: Any) -> Any:
    """Only what JSON holds. Gaps and infinities become None."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): as_json_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_values(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    return None if pd.isna(value) else str(value)
