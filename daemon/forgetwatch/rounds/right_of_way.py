"""Rounds hold their next calls for a moment, while a sighting is stored and its alert sent.

That takes a dozen statements, and among a stream of replies each takes many times as long.
"""

import time
from collections.abc import Callable

_HOLD = 0.04
# In a flood of sightings, rounds lose at most a tenth of their time.
_AT_MOST_EVERY = 0.4


class RightOfWay:
    def __init__(self, steady: Callable[[], float] = time.monotonic) -> None:
        self._steady = steady
        self._claimed_at = float("-inf")

    def claim(self) -> None:
        if (now := self._steady()) >= self._claimed_at + _AT_MOST_EVERY:
            self._claimed_at = now

    def left(self) -> float:
        """For how many more seconds calls are held."""
        return max(0.0, self._claimed_at + _HOLD - self._steady())
