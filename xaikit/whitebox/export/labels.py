"""Names that fit a chart."""

from collections.abc import Sequence
from os.path import commonprefix


def shortened(names: Sequence[str], letters: int) -> list[str]:
    """Each name in about that many letters, cut so that no two different ones read the same."""
    short = {name: _cut(name, letters) for name in names}
    for label in dict.fromkeys(short.values()):
        if len(alike := [name for name in short if short[name] == label]) > 1:
            shared = max(len(commonprefix(alike)) - 3, 0)  # noqa: RUF071 (these are no paths)
            own = [f"{name[: letters // 3]}…{_cut(name[shared:], 2 * letters // 3)}" for name in alike]
            is_clear = len({*own, *short.values()}) == len(own) + len({*short.values()})
            short |= dict(zip(alike, own if is_clear else alike, strict=True))
    return [short[name] for name in names]


def _cut(name: str, letters: int) -> str:
    """Its start and its end, since names often differ only at the end."""
    if len(name) <= max(letters, 3):
        return name
    end = max(letters // 3, 1)
    return f"{name[: max(letters - end - 1, 1)]}…{name[-end:]}"
