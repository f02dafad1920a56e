"""Rounds hold their next calls for a moment, while a sighting is stored and its alert sent.

That takes a dozen statements, and among a stream of replies each is a hundred times slower.
"""

import asyncio
import time

_HOLD = 0.04
# In a flood of sightings, rounds lose at most a tenth of their time.
_AT_MOST_EVERY = 0.4


class RightOfWay:
    """On the real clock, as the loop's own timers are."""

    def __init__(self) -> None:
        self._claimed_at = float("-inf")

    def claim(self) -> None:
        if (now := time.monotonic()) >= self._claimed_at + _AT_MOST_EVERY:
            self._claimed_at = now

    async def wait(self) -> None:
        if (left := self._claimed_at + _HOLD - time.monotonic()) > 0:
            await asyncio.sleep(left)
