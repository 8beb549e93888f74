"""xaikit runs from a read-only install with no home folder, and its lowest versions are those tested."""

import configparser
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

from xaikit.core.files import temporary_cache_folder

ROOT = Path(__file__).resolve().parents[1]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")

PROGRAM = """
from xaikit.core.jit import njit
from xaikit.data.cache import cache_folder

print(njit(cache=True)(lambda x: x + 1)(1), cache_folder())
"""


@posix_only
def test_kernels_are_cached_with_no_home_and_no_room_beside_the_source(tmp_path):
    # A file in a folder's place stops even an administrator.
    (blocked := tmp_path / "__pycache__").touch()
    (tmp_path / "program.py").write_text(PROGRAM)
    environment = {"HOME": str(blocked), "TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment, text=True)
    folder = tmp_path / f"xaikit-{os.getuid()}"
    assert printed == f"2 {folder}\n"
    assert list(folder.rglob("*.nbi"))


@posix_only
def test_a_temporary_cache_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (planted := tmp_path / f"xaikit-{os.getuid()}").mkdir()
    planted.chmod(0o777)
    assert temporary_cache_folder.__wrapped__() != planted


def test_every_kernel_is_compiled_through_the_decorator_that_finds_a_cache():
    direct = re.compile(r"from numba import .*\bn?jit\b|numba\.n?jit\b")
    sources = (ROOT / "xaikit").rglob("*.py")
    assert [path.name for path in sources if direct.search(path.read_text(encoding="utf-8"))] == ["jit.py"]


def test_the_lowest_environment_pins_every_lower_bound():
    (tox := configparser.ConfigParser()).read(ROOT / "tox.ini")
    bounds = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    assert {bound.replace(">=", "==") for bound in bounds} <= set(tox["testenv:lowest"]["deps"].split())
