"""When Python looks for garbage in cycles."""

import asyncio
import gc

_EVERY = 5
_WORTH_A_LOOK = 200


async def collect_by_the_clock() -> None:
    """Python goes by the number of new objects, and a few can hold a large reply with its text."""
    # What was made at start-up lives for good, and need not be searched again.
    gc.collect()
    gc.freeze()
    # A batch holds very many objects at once, and none of them is in a cycle.
    gc.set_threshold(400_000)
    while True:
        await asyncio.sleep(_EVERY)
        if gc.get_count()[0] > _WORTH_A_LOOK:
            gc.collect()
