"""Each explainer's score on the three questions, over real tables and stock models.

python benchmarks/questions.py FOLDER [--rows 50]

FOLDER holds the tables named below. It prints the table of docs/benchmarks.md.
"""

import argparse
from pathlib import Path

import pandas as pd

import xaikit

TABLES = {
    "abalone": "rings",
    "bank": "y",
    "banknote": "class",
    "concrete": "strength",
    "diamonds": "price",
    "mpg": "mpg",
    "penguins": "species",
    "seeds": "variety",
}
MODELS = ("linear", "boosting", "mlp")
EXPLAINERS = ["lime", "shap", "shap-conditional", "local-slope"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=50)
    options = parser.parse_args()
    datasets = [f"{options.folder / name}.csv:target={target}" for name, target in TABLES.items()]
    table = xaikit.study(datasets, MODELS, EXPLAINERS, seeds=1, rows=options.rows, jobs=1).table
    questions = ["reliance", "evidence", "sensitivity"]
    scores = table.pivot(index=["dataset", "model"], columns="explainer", values=questions)
    scores = pd.concat([scores, scores.mean().to_frame(("mean", "")).T])
    print("| table | model | " + " | ".join(questions) + " |\n" + "|---" * 5 + "|")
    for (name, model), line in scores.iterrows():
        cells = (line[question][EXPLAINERS] for question in questions)
        texts = (" ".join(f"**{x:.2f}**" if x == own.max() else f"{x:.2f}" for x in own) for own in cells)
        print(f"| {name} | {model} | {' | '.join(texts)} |")


if __name__ == "__main__":
    main()
