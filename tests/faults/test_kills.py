"""`kill -9` in the middle of everything."""

import random
import signal
import threading
import time

from forgetwatch_sandbox.hosted import HostedCairn
from tests.faults.scale import SEED, scaled
from tests.faults.workload import Workload, assert_sound
from tests.support.process import wait_for

MOMENTS = ["intake", "forget", "round", "delivery", "start"]


def test_no_request_sighting_or_alert_is_lost(new_process, live_cairn, inbox):
    rng, kills = random.Random(SEED), scaled(5, 200)

    def await_call(name):
        """Returns while the provider has done its part, and its reply is under way."""
        called = threading.Event()
        live_cairn.before_reply = lambda call: call.name == name and called.set()
        assert called.wait(120)
        time.sleep(rng.choice([0, rng.uniform(0, 0.03)]))

    def reach(moment):
        if moment == "start":
            daemon.launch()
            return time.sleep(rng.uniform(0, start_takes))
        daemon.start()
        if moment == "intake":
            return time.sleep(rng.uniform(0, 1))
        if moment == "delivery":
            before = len(inbox.received)
            inbox.answering.clear()
            return wait_for(lambda: len(inbox.received) > before, within=120, every=0.002)
        return await_call("forget_memory" if moment == "forget" else "recall")

    with HostedCairn() as capped:
        workload = Workload(live_cairn, capped, inbox, cap=20 * kills, seed=SEED)
        daemon, began = new_process(**workload.config), time.monotonic()
        daemon.start().stop()
        start_takes = time.monotonic() - began
        with workload.running([daemon]):
            for moment in rng.sample(MOMENTS * (kills // len(MOMENTS)), kills):
                reach(moment)
                assert daemon.stop(signal.SIGKILL) == -signal.SIGKILL, daemon.log
                inbox.answering.set()
            daemon.start()
            wait_for(lambda: capped.calls)
        workload.assert_nothing_lost(daemon)
    assert_sound(daemon)
