"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave cannot be used. The message says why, and what to change."""

    def __init__(self, reason: str, key: str | None = None) -> None:
        super().__init__(reason if key is None else f"{key}: {reason}")
        self.reason = reason
        self.key = key


class PointError(InputError):
    """The theory refuses one point of a batch, which is the one in `row`."""

    def __init__(self, reason: str, key: str | None, row: int) -> None:
        super().__init__(reason, key)
        self.row = row


class ClusterError(RuntimeError):
    """A Dask cluster cannot do the work."""


def suggestion(typed: str, names: Iterable[str]) -> str:
    """The name nearest to a typo or, if none is near, all of them."""
    by_lowercase = {name.lower(): name for name in names}
    nearest = get_close_matches(typed.lower(), by_lowercase, n=1)
    if nearest:
        return f"did you mean {by_lowercase[nearest[0]]}?"
    return f"choose from {', '.join(by_lowercase.values())}"
