"""The one source of time, passed in wherever time matters."""

import time


class Clock:
    def now(self) -> float:
        """Wall time in epoch seconds. It can jump either way."""
        return time.time()

    def running(self) -> float:
        """Never jumps, and stands still while the machine sleeps."""
        return time.monotonic()

    def steady(self) -> float:
        """Never jumps, and counts sleep: any drift of `now` from it is a clock jump."""
        return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
