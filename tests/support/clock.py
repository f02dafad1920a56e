from datetime import UTC, datetime

from forgetwatch.clock import Clock


class FakeClock(Clock):
    """Stands still until it is moved."""

    def __init__(self, start=datetime(2027, 1, 4, 9, tzinfo=UTC)):
        self._now, self._running, self._steady = start.timestamp(), 1000.0, 1000.0

    def now(self):
        return self._now

    def running(self):
        return self._running

    def steady(self):
        return self._steady

    def advance(self, seconds):
        self._running += seconds
        self.sleep(seconds)

    def sleep(self, seconds):
        """Time passes while the machine is suspended."""
        self._steady += seconds
        self._now += seconds

    def jump(self, seconds):
        """Someone sets the wall clock."""
        self._now += seconds
