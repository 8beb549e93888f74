from pathlib import Path

from sklearn import datasets

from xaikit import Table


def wine(data_dir: Path | None) -> Table:
    found = datasets.load_wine(as_frame=True)
    return Table.of(found.data.assign(cultivar=found.target + 1), "cultivar", name="wine")


def breast_cancer(data_dir: Path | None) -> Table:
    found = datasets.load_breast_cancer(as_frame=True)
    return Table.of(
        found.data.assign(diagnosis=found.target_names[found.target]), "diagnosis", name="breast-cancer"
    )


def diabetes(data_dir: Path | None) -> Table:
    found = datasets.load_diabetes(as_frame=True, scaled=False)
    return Table.of(found.data.assign(progression=found.target), "progression", name="diabetes")
