"""`import`, `erasure`, `report`, `verify` and `backup`, as real processes."""

import csv
import hashlib
import io
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.evidence.steps import TEXT, TOPIC
from tests.faults.workload import all_requests
from tests.support import configs
from tests.support.process import wait_for

DATA = Path(__file__).parents[1] / "data"
# The daemon is on the real clock, which refuses the sample's dates if it is behind them.
SAMPLE, JSON_LINES = (
    (DATA / name).read_text("utf-8").replace("2026-", "2024-")
    for name in ("register.csv", "register.jsonl")
)
HEADER, *BODY = csv.reader(SAMPLE.splitlines())


def saved(table, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows(table)
    return buffer.getvalue()


TITLED = [["刪除紀錄 2024", "", ""], [], [f" {name.replace('_', ' ').title()} " for name in HEADER]]
FORMS = {
    "plain": SAMPLE.encode(),
    "lines": JSON_LINES.encode(),
    "bom": saved([HEADER, *BODY], delimiter=";").encode("utf-8-sig"),
    "titled": saved([*TITLED, *BODY[:2], [""] * 5, [], *BODY[2:], [""] * 5]).encode("utf-8-sig"),
}


@pytest.fixture
def daemon(new_process, live_cairn):
    return new_process(targets={"work": configs.hosted(live_cairn)}).start()


def stored(daemon, target="work"):
    def listed(what, *names):
        items = daemon.api.get(f"/v1/{what}", params={"target": target}).json()["items"]
        return [[item[name] for name in names] for item in reversed(items)]

    return (
        listed("requests", "memory_id", "topic", "forgotten_at"),
        listed("erasures", "memory_ids", "requested_at", "due_at", "reference"),
    )


def test_spreadsheet_forms_import_alike_and_repeat_safely(new_process, live_cairn, tmp_path):
    targets = dict.fromkeys(FORMS, configs.hosted(live_cairn))
    daemon = new_process(targets=targets, time_zone="Asia/Taipei").start()
    for name, content in FORMS.items():
        (tmp_path / name).write_bytes(content)
        assert daemon.json("import", name, tmp_path / name)["created"] == 6
    requests, erasures = first = stored(daemon, "plain")
    assert [row[:2] for row in requests] == [[row[0], row[1] or None] for row in BODY]
    assert requests[2][1:] == ["飲食偏好", "2024-11-30T16:00:00Z"]
    assert erasures[1][1:] == ["2024-12-04T16:00:00Z", "2025-02-02T16:00:00Z", "客服單 2207"]
    assert [stored(daemon, name) for name in FORMS] == [first] * len(FORMS)

    daemon.api.post("/v1/requests/1/stop").raise_for_status()
    daemon.api.post("/v1/erasures/1/withdraw", json={"reason": "wrong"}).raise_for_status()
    before = stored(daemon, "plain")
    again = daemon.json("import", "plain", tmp_path / "titled")
    assert (again["created"], again["known"], stored(daemon, "plain")) == (0, 6, before)


def test_bad_rows_are_named_and_store_nothing(daemon, tmp_path):
    path, good = tmp_path / "register.csv", [[f"m{n}", "tea", "2024-01-02"] for n in range(1500)]
    ambiguous = ["late", "tea", "01/02/2024"]
    path.write_text(saved([HEADER[:3], *good, ambiguous, ["", "a secret topic", ""]]))
    error = daemon.cli("import", "work", path, expect=2).stderr
    assert "line 1502: forgotten_at: 01/02/2024 is ambiguous" in error
    assert "line 1503: memory_id is empty" in error
    assert "secret" not in error
    path.write_text(saved([HEADER[:3], ambiguous]))
    assert daemon.json("import", "work", path, "--date-order", "dmy", "--dry-run")["rows"] == 1
    assert stored(daemon) == ([], [])
    daemon.cli("import", "work", path, "--date-order", "dmy")
    assert stored(daemon)[0] == [["late", "tea", "2024-02-01T00:00:00Z"]]


def test_a_register_of_the_widest_rows_arrives_whole(daemon, tmp_path):
    # Only a thousand of them fit in one call. The dates differ within a thousand, not at its ends.
    days = [f"2024-01-0{1 + (n % 1000 == 500)}" for n in range(4300)]
    rows = [[f"{n:記>200}", "茶" * 80, day] for n, day in enumerate(days)]
    (tmp_path / "wide.csv").write_text(saved([HEADER[:3], *rows]), "utf-8")
    assert daemon.json("import", "work", tmp_path / "wide.csv")["created"] == len(rows)
    kept = [[r["memory_id"], r["topic"], r["forgotten_at"][:10]] for r in all_requests(daemon)]
    assert sorted(kept) == sorted(rows)
    daemon.cli("verify")


def test_an_erasure_from_request_to_confirmation(new_process, live_cairn, inbox, tmp_path):
    work, receivers = configs.hosted(live_cairn), {"ops": configs.webhook(inbox)}
    daemon = new_process(targets={"work": work}, receivers=receivers).start()
    live_cairn.stop()
    assert "IDs or --account" in daemon.cli("erasure", "request", "work", expect=2).stderr
    daemon.cli("erasure", "request", "work", "--account", "--purge-within", "2s")
    wait_for(lambda: inbox.alerts("purge.overdue"))
    assert "overdue" in daemon.cli("erasure", "list", expect=1).stdout
    assert "我的帳號" in daemon.cli("erasure", "letter", 1, "--language", "zh-TW").stdout
    (reply := tmp_path / "reply.eml").write_text("It is done.")
    done = daemon.json("erasure", "confirm", 1, "--reference", "CAIRN-77", "--reply", reply)
    assert done["reply_digest"] == "sha256:" + hashlib.sha256(b"It is done.").hexdigest()
    assert "confirmed, late" in daemon.cli("erasure", "list").stdout
    assert daemon.json("erasure", "withdraw", 1, "--reason", "not ours")["state"] == "withdrawn"


def test_verify_needs_only_the_key_and_names_the_damage(daemon, new_process, live_cairn, tmp_path):
    memory, path = live_cairn.remember(TEXT), tmp_path / "out" / "report.json"
    daemon.cli("forget", "work", memory, "--topic", TOPIC)
    assert "cannot write" in daemon.cli("report", "-o", path, expect=2).stderr
    path.parent.mkdir()
    for name in ("report.json", "report.HTML", "report.csv"):
        daemon.cli("report", "--request", memory, "-o", path.with_name(name))
    starts = {one.suffix: one.read_text().lstrip()[:3] for one in path.parent.iterdir()}
    assert starts == {".json": '{"r', ".HTML": "<!d", ".csv": '\ufeff"r'}
    assert path.stat().st_mode & 0o777 == 0o600
    key = daemon.api.get("/v1/status").json()["public_key"]
    daemon.stop()

    auditor = new_process()
    auditor.config_path.unlink()
    assert "--public-key" in auditor.cli("verify", path, expect=2).stderr
    assert auditor.json("verify", path, "--public-key", key)["valid"]
    path.write_text(path.read_text().replace('"sightings": 0', '"sightings": 1'))
    assert (
        "request 1 is altered" in auditor.cli("verify", path, "--public-key", key, expect=1).stdout
    )

    changes = ["request_id = 'one'", "kind = CAST(kind AS BLOB)", "detail = x'ff'", "hash = 'text'"]
    for seq, change in reversed(list(enumerate(changes, 2))):
        with closing(sqlite3.connect(daemon.state_dir / "forgetwatch.db")) as database, database:
            database.execute(f"UPDATE history SET {change} WHERE seq = {seq}")
        assert daemon.json("verify", expect=1)["problem"] == f"history entry {seq} is altered"


def test_a_backup_made_under_load_restores_and_the_rollback_shows(daemon, live_cairn, tmp_path):
    memory = live_cairn.remember(TEXT)
    backup, later = tmp_path / "backup.db", tmp_path / "later.json"
    request = daemon.json("forget", "work", memory, "--topic", TOPIC)

    def track(name, count=1):
        batch = [{"target": "work", "memory_id": f"{name}-{n}"} for n in range(count)]
        daemon.api.post("/v1/requests/batch", json={"requests": batch}).raise_for_status()

    with ThreadPoolExecutor(1) as pool:
        copying, batches = pool.submit(daemon.cli, "backup", backup), 0
        while not copying.done():
            track(batches := batches + 1)
    assert "secret-key" in copying.result().stdout
    assert backup.stat().st_mode & 0o777 == 0o600
    assert "exists" in daemon.cli("backup", backup, expect=2).stderr
    kept = daemon.json("verify", "--database", backup)["head"]["seq"]
    track("after")
    daemon.cli("report", "--request", request["id"], "-o", later)
    daemon.cli("verify", "--against", later)
    problem = daemon.json("verify", "--database", backup, "--against", later, expect=1)["problem"]
    assert problem.startswith(f"history entry {kept + 1} is missing")

    daemon.stop()
    lost = daemon.state_dir.rename(tmp_path / "lost")
    daemon.state_dir.mkdir()
    shutil.copy(backup, daemon.state_dir / "forgetwatch.db")
    assert "secret-key" in daemon.cli("run", expect=2).stderr
    shutil.copy(lost / "secret-key", daemon.state_dir)
    daemon.start()
    assert daemon.show(request)["topic"] == TOPIC
    live_cairn.restore(memory)
    assert daemon.api.post("/v1/requests/1/check").json()["state"] == "reappeared"

    seen = json.loads(later.read_text())["report"]["head"]["seq"]
    for first in range(kept, seen, 100):
        track(f"new-{first}", 100)
    assert daemon.json("verify")["head"]["seq"] > seen
    assert "rolled back" in daemon.json("verify", "--against", later, expect=1)["problem"]
