"""Local Cairn: finding it, what its process is given, and what is left behind."""

import json
import signal

import psutil
import pytest

from forgetwatch.words import MINUTE
from forgetwatch_sandbox.local import LocalCairn, LocalFault
from tests.cairn.stores import ABSENT, NO_SUCH_ID, TEXT, TOPIC, running, seen, unsure
from tests.support import configs
from tests.support.process import wait_for
from tests.support.rig import verdict

KEYS = {"OPENAI_API_KEY": "sk-invented", "CAIRN_CONTEXT_SEMANTIC_OPENAI_API_KEY": "sk-invented"}


@pytest.fixture
def local(tmp_path):
    return LocalCairn(tmp_path / "home")


def by_command(local, command):
    return configs.local(local, command=command) | {"cairn_home": None}


def with_flag(command, flag, value):
    place = command.index(flag) + 1
    return [*command[:place], str(value), *command[place + 1 :]]


async def test_a_mistyped_path_creates_no_store(start_rig, local, tmp_path):
    typo = tmp_path / "typo"
    targets = {
        "db": by_command(local, with_flag(local.command, "--db", typo / "memory.sqlite")),
        "home": configs.local(local) | {"cairn_home": str(typo)},
    }
    rig = await start_rig(targets=targets)
    for name in targets:
        request = await rig.track(name, NO_SUCH_ID, TOPIC)
        await rig.settle()
        assert verdict(await rig.show(request)) == unsure("store_missing")
        forced = await rig.forget(name, local.remember(TEXT), TOPIC, force=True)
        assert verdict(forced) == ("forget_failed", "store_missing")
    assert not typo.exists()


@pytest.mark.parametrize("layout", "AB")
async def test_a_deleted_store_is_not_made_again(start_rig, tmp_path, layout):
    local = LocalCairn(tmp_path / "home", layout)
    rig = await start_rig(targets={"work": configs.local(local)})
    request = await rig.forget("work", local.remember(TEXT), TOPIC)
    local.database.unlink()
    assert verdict(await rig.check(request)) == unsure("store_missing")
    assert not local.database.exists()


async def test_a_mistyped_owner_is_no_absence(start_rig, local):
    section = by_command(local, with_flag(local.command, "--owner", "local-typo"))
    rig = await start_rig(targets={"work": section})
    request = await rig.track("work", local.remember(TEXT), TOPIC)
    assert verdict(await rig.check(request)) == unsure("control_missing")


async def test_the_record_is_read_again_for_each_round(start_rig, tmp_path):
    local = LocalCairn(tmp_path / "home", "B", project="garden")
    rig = await start_rig(targets={"work": configs.local(local)})
    request = await rig.forget("work", local.remember(TEXT), TOPIC)
    assert verdict(request) == ABSENT
    record, (activation,) = local.home / "installation.json", local.home.glob(".cutover-*/*")
    uninstalled = json.loads(record.read_text()) | {"state": "uninstalled", "engine": None}
    for path, text in [
        (activation, '{"phase": "copying"}'),
        (record, json.dumps(uninstalled)),
        (record, "[]"),
    ]:
        before = path.read_text()
        path.write_text(text)
        assert verdict(await rig.check(request)) == unsure("store_missing")
        path.write_text(before)
    assert verdict(await rig.check(request)) == ABSENT


@pytest.mark.parametrize(
    ("given", "passed", "expected"),
    [
        ({}, set(), ABSENT),
        ({"env": KEYS}, set(), ABSENT),
        ({"model_key": "sk-invented"}, set(), ABSENT),
        ({"reads": ["recall"]}, set(), unsure("model_not_configured")),
        ({"reads": ["get", "search", "recall"], "model_key": "sk-x"}, {"OPENAI_API_KEY"}, ABSENT),
    ],
)
async def test_no_model_key_is_passed_on_unasked(
    start_rig, local, monkeypatch, given, passed, expected
):
    for name, value in (KEYS | {"CAIRN_MCP_TOKEN": "invented"}).items():
        monkeypatch.setenv(name, value)
    rig = await start_rig(targets={"work": configs.local(local, **given)})
    local.forget(memory := local.remember(TEXT))
    assert verdict(await rig.check(await rig.track("work", memory, TOPIC))) == expected
    (launch,) = local.launches
    assert set(launch.env) & {*KEYS, "CAIRN_MCP_TOKEN"} == passed
    assert all(call.semantic is False for call in local.calls if call.intent)


async def test_each_round_has_its_own_process_and_only_reads(start_rig, local):
    rig = await start_rig(targets={"work": configs.local(local)})
    await rig.forget("work", local.remember(TEXT), TOPIC)
    await rig.advance(10 * MINUTE)
    forget, *rounds = (
        [call.tool for call in local.calls if call.pid == launch.pid] for launch in local.launches
    )
    assert forget[-2:] == ["inspect_memory", "forget_memory"]
    assert [set(tools) for tools in rounds] == [{"inspect_memory", "find_memory_candidates"}] * 2
    assert running(local) == []


async def test_a_listing_is_read_to_its_last_page(start_rig, local):
    memory = local.remember(TEXT)
    rig = await start_rig(targets={"work": configs.local(local, reads=["list"])})
    for number in range(60):
        local.remember(f"Parcel {number} has arrived.")
    request = await rig.forget("work", memory)
    assert verdict(request) == ABSENT
    local.set_faults(LocalFault.LIST_STILL_SERVES)
    assert verdict(await rig.check(request)) == seen("returned_by_list")


def test_a_hung_server_and_its_children_end_with_the_daemon(new_process, local):
    local.set_faults(LocalFault.HANGS)
    wrapped = ["sh", "-c", '"$@"; true', "sh", *local.command]
    daemon = new_process(targets={"work": by_command(local, wrapped)}).start()
    daemon.cli("track", "work", NO_SUCH_ID)
    wait_for(lambda: local.calls)
    family = psutil.Process(daemon.child.pid).children(recursive=True)
    assert len(family) == 2
    assert daemon.stop(signal.SIGTERM) == 0
    wait_for(lambda: all(map(has_ended, family)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
