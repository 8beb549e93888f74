import os
import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import xaikit
from xaikit.core.threads import THREAD_VARIABLES, at_most, in_threads

X = np.random.default_rng(0).normal(size=(60, 3))


def blas_threads(_=None):
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


@pytest.mark.parametrize(
    "work",
    [
        lambda model: xaikit.explain(model, X[:2], background=X, jobs=1),
        lambda model: xaikit.prepare(model, X, jobs=1).explain(X[0]),
        lambda model: xaikit.compare(model, X, X[:, 0], explainers="shap", checks=[], rows=3, jobs=1),
    ],
)
def test_jobs_bounds_blas_while_the_model_runs_and_no_longer(work):
    seen = []

    def model(table):
        if len(seen) < 3 or len(table) == 1:
            seen.append(blas_threads())
        return np.asarray(table)[:, 0]

    with threadpool_limits(3, "blas"):
        work(model)
        assert set(seen) == {1}
        assert blas_threads() == 3


def test_a_lower_limit_stays_and_each_of_several_threads_gets_one():
    with threadpool_limits(2, "blas"), at_most(4):
        assert blas_threads() == 2
        assert list(in_threads(blas_threads, range(2), 2)) == [1, 1]


def test_a_command_starts_its_libraries_with_jobs_threads():
    script = (
        "from xaikit.cli import main; main(['discover', '--dataset', 'absent.csv', '--jobs', '1']); "
        "import scipy.linalg, threadpoolctl; "
        "print({pool['num_threads'] for pool in threadpoolctl.threadpool_info()})"
    )
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "2")
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "{1}"
