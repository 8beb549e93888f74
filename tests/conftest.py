import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data in ../shared/data is not part of the repository")
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests neither touch the user's cache nor reach COCO's host."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XAIKIT_CACHE", str(folder))
        patch.setenv("XAIKIT_COCO_MIRROR", (folder / "no-mirror").as_uri())
        yield folder


@pytest.fixture(autouse=True)
def no_earlier_pieces(own_cache):
    """No test is served what another has computed."""
    shutil.rmtree(own_cache / "xaikit-pieces", ignore_errors=True)


@pytest.fixture
def counting(monkeypatch):
    """From {label: (owner, function's name)} to a counter of each function's calls."""
    counts = Counter()

    def counted(original, label):
        return lambda *args, **kwargs: counts.update([label]) or original(*args, **kwargs)

    def watch(functions):
        for label, (owner, name) in functions.items():
            monkeypatch.setattr(owner, name, counted(getattr(owner, name), label))
        return counts

    return watch


@pytest.fixture(scope="session")
def few_shapes(tmp_path_factory):
    from xaikit.data.images.shapes import generate, shapes

    folder = tmp_path_factory.mktemp("shapes")
    generate(folder, {"train2017": 300, "val2017": 60})
    return shapes(folder)


@pytest.fixture(scope="session")
def checkpoint():
    """What `xaikit train --dataset shapes` wrote in the first checkpoint format."""
    pytest.importorskip("captum")
    return Path(__file__).parent / "tenet" / "format-1.safetensors"


@pytest.fixture(params=["cpu", "cuda"])
def device(request, monkeypatch):
    """A GPU convolves in full float32 here, so that its answers can be set beside exact ones."""
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    return torch.device(request.param)


@pytest.fixture
def tenet(checkpoint):
    from xaikit import load_network

    return load_network(checkpoint)
