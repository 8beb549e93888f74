import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter

import pandas as pd
import pytest

import xaikit
from xaikit.explainers.lime import Lime
from xaikit.pipeline.study import workers

GRID = {
    "datasets": ["iris", "quadratic"],
    "models": ["mlp", "tree"],
    "explainers": "lime:samples=500,shap,ge",
    "seeds": 2,
    "rows": 10,
}
KILLED_MIDWAY = """
import os, signal, xaikit

def progress(stage, done):
    if done >= 0.5 and "faithfulness" in stage:
        os.kill(os.getpid(), signal.SIGKILL)

xaikit.study(**{grid}, jobs=1, cache={cache!r}, progress=progress)
"""
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="no SIGKILL")


@pytest.fixture(scope="module")
def alone():
    return xaikit.study(**GRID, jobs=1)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **settings
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def assert_same_numbers(a, b):
    pd.testing.assert_frame_equal(*(one.table.drop(columns="seconds") for one in (a, b)), check_exact=True)
    for part in ("ranking", "by_dataset", "by_model", "agreement"):
        assert a.data[part] == b.data[part]


@pytest.fixture
def handed_over(monkeypatch):
    """Holds this process back until another has taken a share, which sets the event."""
    taken, take = threading.Event(), workers._next

    def next_share(waiting):
        if threading.current_thread() is threading.main_thread():
            assert taken.wait(120)
            return take(waiting)
        share = take(waiting)
        taken.set()
        return share

    monkeypatch.setattr(workers, "START_SECONDS", 0)
    monkeypatch.setattr(workers, "_next", next_share)
    return taken


def test_two_jobs_give_the_same_numbers_and_leave_no_process(alone, handed_over):
    before = set(multiprocessing.active_children())
    assert_same_numbers(xaikit.study(**GRID, jobs=2), alone)
    assert handed_over.is_set()
    assert set(multiprocessing.active_children()) <= before


@needs_signals
def test_a_process_that_dies_is_named(handed_over):
    before = set(multiprocessing.active_children())

    def kill_it(stage, done):
        for process in set(multiprocessing.active_children()) - before if handed_over.is_set() else ():
            process.terminate()

    with pytest.raises(xaikit.XaikitError, match="a worker died"):
        xaikit.study(**GRID, jobs=2, progress=kill_it)


def test_a_small_study_starts_no_process(monkeypatch):
    monkeypatch.setattr(workers, "START_SECONDS", 60)
    monkeypatch.delattr(workers, "ProcessPoolExecutor")
    assert len(xaikit.study("iris", "tree", "shap", seeds=4, jobs=2).table) == 4


def test_an_explainer_that_cannot_be_sent_runs_here(monkeypatch):
    class Local(Lime):
        pass

    monkeypatch.setattr(workers, "START_SECONDS", 0)
    monkeypatch.delattr(workers, "ProcessPoolExecutor")
    assert xaikit.study("iris", "tree", [Local(100)], seeds=3, jobs=2).table.failure.isna().all()


def test_two_dask_workers_give_the_same_numbers(alone, client):
    assert_same_numbers(xaikit.study(**GRID, scheduler=client.scheduler.address), alone)


@needs_signals
def test_a_dask_worker_killed_midway_changes_nothing(alone, client):
    killed = []

    def kill_a_busy_worker(stage, done):
        busy = [address for address, tasks in client.processing().items() if tasks]
        if done > 0 and busy and not killed:
            killed.append(pids[busy[0]])
            os.kill(killed[0], signal.SIGKILL)

    pids = client.run(os.getpid)
    assert_same_numbers(xaikit.study(**GRID, scheduler=client, progress=kill_a_busy_worker), alone)
    assert killed


@needs_signals
def test_a_killed_study_resumes_where_it_stopped(alone, tmp_path, monkeypatch):
    script = KILLED_MIDWAY.format(grid=GRID, cache=str(tmp_path))
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL
    explain, calls = Lime.explain, Counter()

    def counted(self, case):
        calls[case.training.name, case.seed, case.model.name] += 1
        return explain(self, case)

    monkeypatch.setattr(Lime, "explain", counted)
    assert_same_numbers(xaikit.study(**GRID, jobs=1, cache=tmp_path), alone)
    assert 0 not in {seed for _, seed, _ in calls}, "the finished seed ran again"
    assert calls["iris", 1, "mlp"] < calls["iris", 1, "tree"], "the run that was killed began again"


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("xaikit.pipeline.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(xaikit.XaikitError, match=r"no Dask scheduler answers at 127\.0\.0\.1"):
            xaikit.study("iris", scheduler=f"127.0.0.1:{not_listening.getsockname()[1]}")
