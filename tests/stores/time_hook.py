"""How long the assistant waits for the hook: `python -m tests.stores.time_hook`."""

import json
import resource
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from forgetwatch_sandbox.hosted import HostedCairn
from tests.stores.test_hook import forget, recall
from tests.support import configs
from tests.support.process import COMMAND, Process

RUNS = 20


def children_cpu():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(daemon, process, cairn):
    waits = {"recall": [], "forget": []}
    for number in range(RUNS):
        for other in range(12):
            memory = cairn.remember(f"Parcel {number}-{other} goes to the harbour office. " * 8)
        events = recall(cairn, "parcel", limit=12), forget(cairn, memory)
        for kind, event in zip(waits, events, strict=True):
            began, cpu = time.perf_counter(), children_cpu()
            subprocess.run(
                [*COMMAND, "hook", "work"],
                input=json.dumps(event).encode(),
                env=process.env,
                capture_output=True,
            )
            waits[kind].append((time.perf_counter() - began, children_cpu() - cpu))
            time.sleep(0.2)  # The assistant's next call is never sooner.
    for kind, runs in waits.items():
        wall, cpu = (1000 * statistics.median(column) for column in zip(*runs, strict=True))
        print(f"daemon {daemon}, {kind}: median {wall:.0f} ms, of which {cpu:.0f} ms CPU")


def main():
    with tempfile.TemporaryDirectory() as folder, HostedCairn() as cairn:
        process = Process(Path(folder), {"targets": {"work": configs.hosted(cairn)}}).start()
        try:
            measure("running", process, cairn)
            process.child.send_signal(signal.SIGSTOP)
            measure("hung", process, cairn)
        finally:
            process.stop()
        measure("down", process, cairn)


if __name__ == "__main__":
    main()
