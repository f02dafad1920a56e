"""A store is restored from a backup, and every forgotten memory is back at once."""

from urllib.parse import parse_qs, urlsplit

from forgetwatch_sandbox.hosted.listener import Listener
from forgetwatch_sandbox.hosted.messages import json_reply
from tests.faults.scale import scaled
from tests.faults.workload import all_requests, assert_sound
from tests.support import configs
from tests.support.process import wait_for

COUNT, PAGE = scaled(3000, 100_000), 1000


def test_a_few_messages_every_id_recorded_and_one_command_to_close(new_process, inbox, request):
    forgotten, live = [f"memory-{number}" for number in range(COUNT)], ["control"]

    def listing(call):
        start = int(parse_qs(urlsplit(call.path).query)["offset"][0])
        return json_reply(200, {"memories": [{"id": id_} for id_ in live[start : start + PAGE]]})

    store = Listener(listing, 0)
    request.addfinalizer(store.stop)
    target = {
        "kind": "http",
        "url": f"http://127.0.0.1:{store.port}",
        "control": {"id": "control", "topic": "office plant"},
        "calls": {"list": {"path": "/", "query": {"offset": "{offset}"}, "memories": "memories"}},
        "schedule": [scaled("2s", "60s")],
    }
    daemon = new_process(targets={"big": target}, receivers={"ops": configs.webhook(inbox)})
    register = daemon.folder / "register.csv"
    register.write_text("memory_id,topic\n" + "".join(f"{one},\n" for one in forgotten))
    daemon.start().cli("import", "big", register)

    def eventually(condition):
        wait_for(condition, within=scaled(120, 1200), every=0.25)

    def all_are(state):
        return daemon.api.get("/v1/status").json()["targets"][0]["requests"][state] == COUNT

    def messages(status):
        return [alert["data"] for alert in inbox.alerts("memory.reappeared", status)]

    def all_told(status):
        return sum(message["count"] for message in messages(status)) == COUNT

    eventually(lambda: all_are("absent"))
    live += forgotten
    eventually(lambda: all_told("firing"))
    assert len(messages("firing")) <= 6
    assert max(len(message["memory_ids"]) for message in messages("firing")) == 100
    recorded = all_requests(daemon, state="reappeared")
    assert {one["memory_id"] for one in recorded} == set(forgotten)
    assert daemon.json("ack", "big", "--all", expect=1)["acknowledged"] == 0

    def all_clean():
        return all(one["can_acknowledge"] for one in all_requests(daemon))

    del live[1:]
    eventually(all_clean)
    assert daemon.json("ack", "big", "--all") == {"acknowledged": COUNT, "not_clean_yet": 0}
    assert all_are("absent")
    eventually(lambda: all_told("resolved"))
    assert len(messages("resolved")) <= 6
    assert_sound(daemon)
    print(f"{COUNT} IDs: {len(messages('firing'))} firing, {len(messages('resolved'))} resolved")
