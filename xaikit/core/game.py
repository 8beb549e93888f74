"""What "without this feature" means: an imputer turns a case into a game."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np

    from xaikit.core.interface import Case


class Game(Protocol):
    """The explained output when only some features are known. A plain function will do.

    A game may offer more, and is then asked in a cheaper way:

    - `draws`, `walks` and `on_draws`, if its value is a mean over draws: see `MarginalGame`;
    - `approximate`, a quicker game that is close to it, for searches and for the level of chance;
    - `thread_safe = True`, if several threads may call it at once.
    """

    def __call__(self, rows: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
        """Give the value of each coalition, as (len(rows), count).

        `rows` holds positions in `case.rows`. `coalitions` is (len(rows), count, features), and is true
        where a feature keeps the row's own value.
        """
        ...


class Imputer(Protocol):
    """A way to remove features. Offer one through the hook `xaikit_imputers`.

    Examples
    --------
    >>> class Zeros(xaikit.Imputer):
    ...     title = "zeros"
    ...     def game(self, case):
    ...         return xaikit.game_of(replace(case, background=0 * case.background[:1]))
    """

    title: str
    """What stands in for a removed feature. It completes the words "Removal by ..."."""
    inputs: tuple[str, ...] | None = None
    """The modalities that it takes, such as ("table",). None stands for all."""
    realistic: bool = False
    """Its stand-ins fit the kept features. The first such imputer of a modality judges `evidence`."""
    cacheable: bool = False
    """Its game follows from the case and its package alone, so what is found in it may be kept."""

    def game(self, case: Case) -> Game: ...
