"""The lock that a model's writers hold in turn."""

import os
from threading import Lock
from typing import Any


class Turns:
    """A copy, a pickle and a forked child each start with the lock free."""

    def __init__(self) -> None:
        self._locks: dict[int, Any] = {}

    def lock(self) -> Any:
        return self._locks.setdefault(os.getpid(), Lock())

    def __reduce__(self) -> tuple[Any, ...]:
        return Turns, ()
