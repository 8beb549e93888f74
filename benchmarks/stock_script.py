"""What a user writes without xaikit: stock LIME and TreeSHAP on the rows that `compare` explains.

python benchmarks/stock_script.py FOLDER    (which holds training.csv and rows.csv)
"""

import sys

import numpy as np
import shap
from lime.lime_tabular import LimeTabularExplainer
from sklearn.ensemble import RandomForestClassifier

training, rows = (np.loadtxt(f"{sys.argv[1]}/{name}.csv", delimiter=",") for name in ("training", "rows"))
X, y = training[:, :-1], training[:, -1]
model = RandomForestClassifier(random_state=0).fit(X, y)
lime = LimeTabularExplainer(X[:100], random_state=0)
lime_values = [lime.explain_instance(row, model.predict_proba, top_labels=1) for row in rows]
shap_values = shap.TreeExplainer(model, X[:100]).shap_values(rows, check_additivity=False)
