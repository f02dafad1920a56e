"""The history of a request or an erasure, as it is shown."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from forgetwatch.rules.chain import Link
from forgetwatch.store import history
from forgetwatch.store.database import Tx

Timeline = list[dict[str, Any]]


def _shown(link: Link) -> dict[str, Any]:
    return {
        "seq": link.seq,
        "at": link.at,
        "actor": link.actor,
        "kind": link.kind,
        "detail": json.loads(link.detail),
        "hash": link.hash.hex(),
    }


async def of_requests(tx: Tx, ids: Sequence[int]) -> dict[int, Timeline]:
    """One message can be about many requests, so its deliveries are found through its ID."""
    timelines: dict[int, Timeline] = {number: [] for number in ids}
    about = defaultdict(list)
    for link in await history.of_requests(tx, ids):
        timeline = timelines[link.request_id or 0]
        timeline.append(entry := _shown(link))
        if link.kind == "alert":
            about[entry["detail"]["alert"]].append(timeline)
    for link in await history.of_alerts(tx, list(about)):
        for timeline in about[link.alert_id]:
            timeline.append(_shown(link))
            timeline.sort(key=lambda entry: entry["seq"])
    return timelines


async def of_erasures(tx: Tx, ids: Sequence[int]) -> dict[int, Timeline]:
    timelines: dict[int, Timeline] = {number: [] for number in ids}
    for link in await history.of_erasures(tx, ids):
        timelines[link.erasure_id or 0].append(_shown(link))
    return timelines
