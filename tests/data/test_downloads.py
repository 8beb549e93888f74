import hashlib
import io
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from xaikit import XaikitError
from xaikit.data.images import coco
from xaikit.data.images.downloads import Archive, fetch

CONTENT = np.random.default_rng(0).bytes(50_000)


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.fixture
def host(monkeypatch):
    """Serves `files` on loopback. It hangs up after `cut` bytes, and fails once `answers` are used up."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    state = SimpleNamespace(files={}, starts=[], cut=None, ranges=True, answers=99)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.answers -= 1
            if self.path not in state.files or state.answers < 0:
                return self.send_error(404)
            start = int(self.headers["Range"][6:-1]) if state.ranges else 0
            state.starts.append(start)
            body = state.files[self.path][start:]
            self.send_response(206 if state.ranges else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body[: state.cut])

        def log_message(self, *_):
            pass

    def offer(path, body):
        state.files[path] = body
        return Archive(state.url + path, len(body), hashlib.sha256(body).hexdigest())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url, state.offer = f"http://127.0.0.1:{server.server_port}", offer
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield state
        server.shutdown()


@pytest.fixture
def archive(host):
    return host.offer("/a.zip", zipped({"photos/a.bin": CONTENT}))


def test_the_size_is_said_first_and_nothing_is_fetched_twice(host, archive, tmp_path, caplog):
    stages = []
    fetch([archive], tmp_path, lambda stage, done: stages.append((stage, done, len(caplog.records))))
    fetch([archive], tmp_path)
    assert (tmp_path / "photos/a.bin").read_bytes() == CONTENT
    assert stages == [("Downloading a.zip", 1, 1), ("Unpacking a.zip", 1, 1)]
    assert "Downloading 0.1 MB" in caplog.text
    assert host.starts == [0]
    assert not list(tmp_path.glob("*.part"))


def test_a_dropped_connection_goes_on_where_it_stopped(host, archive, tmp_path):
    host.cut = 20_000
    fetch([archive], tmp_path)
    assert host.starts == [0, 20_000, 40_000]
    assert (tmp_path / "photos/a.bin").read_bytes() == CONTENT


@pytest.mark.parametrize("ranges", [True, False])
def test_the_next_run_resumes_a_failed_one(host, archive, tmp_path, ranges):
    host.cut, host.answers = 20_000, 1
    with pytest.raises(XaikitError, match=r"cannot download .*a\.zip.*run again"):
        fetch([archive], tmp_path)
    host.cut, host.answers, host.ranges = None, 1, ranges
    fetch([archive], tmp_path)
    assert host.starts == [0, 20_000 * ranges]
    assert (tmp_path / "photos/a.bin").read_bytes() == CONTENT


def test_a_wrong_checksum_unpacks_nothing(host, archive, tmp_path):
    host.files["/a.zip"] = zipped({"photos/a.bin": CONTENT[::-1]})
    with pytest.raises(XaikitError, match="wrong checksum"):
        fetch([archive], tmp_path)
    assert not (tmp_path / "photos").exists()
    assert not list(tmp_path.glob("*.part"))


def test_a_full_disk_is_found_before_the_download(host, archive, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(XaikitError, match="the download needs"):
        fetch([archive], tmp_path)
    assert host.starts == []


def test_coco_comes_from_a_mirror_only_when_it_is_needed(host, few_shapes, tmp_path, monkeypatch):
    files = few_shapes.folder.rglob("*.json")
    archive = host.offer("/all.zip", zipped({f"annotations/{f.name}": f.read_bytes() for f in files}))
    monkeypatch.setattr(coco, "ARCHIVES", {"all.zip": (archive.size, archive.sha256)})
    monkeypatch.setenv("XAIKIT_COCO_MIRROR", host.url)
    monkeypatch.setenv("XAIKIT_CACHE", str(tmp_path))
    images = coco.coco()
    assert host.starts == []
    images.provide(lambda stage, done: None)
    assert len(images.held_out) == 60
