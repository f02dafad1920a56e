"""Whether a memory comes back on each read of a target: for `init`, `doctor` and `drill`."""

from forgetwatch.rounds.reader import Reader
from forgetwatch.rounds.round import ask_control, control_problem
from forgetwatch.targets.base import Probe
from forgetwatch.words import Reason, Role


async def on_each_read(reader: Reader, probe: Probe) -> dict[str, Reason | None]:
    """For each read that a verdict depends on, what went wrong."""
    problems = {}
    for read in reader.target.reads:
        if read.role == Role.LIST:
            listing = await reader.walk(read, probe)
            problems[read.name] = control_problem(reader.target, listing.failure, listing.found)
        elif read.role != Role.EXTRA:
            problems[read.name] = await ask_control(reader, read, probe)
    return problems
