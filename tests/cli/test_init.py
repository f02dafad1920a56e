import json
import shlex
import subprocess
import tomllib

import pytest

from forgetwatch_sandbox.hosted import HostedFault
from forgetwatch_sandbox.local import LocalCairn
from tests.cairn.stores import NO_SUCH_ID, PROJECT
from tests.support import configs


@pytest.fixture
def user(new_process, live_cairn):
    """Someone with a token and no config yet."""
    user = new_process(env={"CAIRN_MCP_TOKEN": live_cairn.token})
    user.config_path.unlink()
    return user


def targets(user):
    return tomllib.loads(user.config_path.read_text())["targets"]


def writes(cairn):
    return [call.tool for call in cairn.calls if call.tool in ("remember_memory", "forget_memory")]


def test_with_nothing_to_find_it_says_what_it_needs(user):
    del user.env["CAIRN_MCP_TOKEN"]
    said = user.cli("init", expect=2).stderr
    assert all(words in said for words in ("no local Cairn", "CAIRN_MCP_TOKEN", "projectId"))
    assert not user.config_path.exists()


@pytest.mark.parametrize("layout", "AB")
def test_a_local_cairn_is_found_and_gets_one_control(user, home, layout):
    del user.env["CAIRN_MCP_TOKEN"]
    local = LocalCairn(home, layout)
    result = user.json("init")
    assert [check["subject"] for check in result["checks"] if check["result"] == "ok"] == [
        "cairn/get",
        "cairn/list",
        "cairn/search",
    ]
    section = {"kind": "cairn-local", "cairn_home": str(local.home), "control": result["control"]}
    assert targets(user) == {"cairn": section}
    assert writes(local) == ["remember_memory"]
    assert user.config_path.stat().st_mode & 0o777 == 0o600


def test_a_forgotten_control_can_be_replaced(user, local):
    command = shlex.join(local.command)
    local.forget(user.json("init", "one", "--command", command)["control"]["id"])
    assert local.is_live(user.json("init", "two", "--command", command)["control"]["id"])


def test_a_mistyped_database_is_not_created(user, local, home):
    command = shlex.join(local.command).replace(str(local.database), str(home / "typo/db"))
    assert user.json("init", "--command", command, expect=3)["error"] == "store_missing"
    assert not (home / "typo").exists() and not user.config_path.exists()


def test_hosted_targets_are_added_in_their_scope_without_the_token(user, live_cairn):
    said = user.cli("init", "me", "--url", live_cairn.url).stdout
    assert "`projectId`" in said and "PostToolUse" in said
    (token := user.folder / "token").write_text(live_cairn.token + "\n")
    options = ["--url", live_cairn.url, "--project-id", PROJECT, "--token-file", token.name]
    assert "SIGHUP" in user.cli("init", "my.work", *options).stdout

    assert targets(user)["me"]["token"] == {"env": "CAIRN_MCP_TOKEN"}
    assert targets(user)["my.work"]["token"] == {"file": str(token)}
    assert live_cairn.token not in user.config_path.read_text()
    saved = [call.project_id for call in live_cairn.calls if call.tool == "remember_memory"]
    assert saved == [None, PROJECT]
    assert "already has a target" in user.cli("init", "me", *options, expect=2).stderr


def test_the_printed_hook_runs_no_code_of_the_assistants_project(user, live_cairn, tmp_path):
    (token := user.folder / "token").write_text(live_cairn.token)
    said = user.cli("init", "me", "--url", live_cairn.url, "--token-file", token.name).stdout
    settings, _ = json.JSONDecoder().raw_decode(said, said.index("{"))
    command = settings["hooks"]["PostToolUse"][0]["hooks"][0]["command"]
    (project := tmp_path / "project").mkdir()
    for module in ("forgetwatch", "json"):
        (project / f"{module}.py").write_text("print('imported')")
    done = subprocess.run(
        shlex.split(command), input=b"{}", cwd=project, env=user.env, capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_control_is_adopted_only_if_it_proves_the_scope(user, live_cairn):
    def adopt(control, expect):
        options = ["--url", live_cairn.url, "--project-id", PROJECT, "--control-id", control]
        return user.json("init", *options, "--control-topic", configs.CONTROL_TOPIC, expect=expect)

    personal = live_cairn.remember(configs.CONTROL_TEXT)
    for control, problem in ((NO_SUCH_ID, "control_missing"), (personal, "control_scope")):
        result = adopt(control, 1)
        assert {check["detail"] for check in result["checks"]} == {problem}
        assert not result["written"] and not user.config_path.exists()
    control = live_cairn.remember(configs.CONTROL_TEXT, PROJECT)
    assert adopt(control, 0)["proven"]
    assert targets(user)["cairn"]["control"]["id"] == control
    assert writes(live_cairn) == []


def test_a_new_control_is_written_down_even_if_it_is_not_recalled(user, live_cairn):
    live_cairn.faults.add(HostedFault.RECALL_BLIND)
    assert "not proven" in user.cli("init", "--url", live_cairn.url, expect=1).stdout
    assert live_cairn.is_live(targets(user)["cairn"]["control"]["id"])


def test_a_rejected_token_writes_nothing(user, live_cairn):
    user.env["CAIRN_MCP_TOKEN"] = "crn_pat_mistyped"
    assert user.json("init", "--url", live_cairn.url, expect=3)["error"] == "unauthorized"
    assert not user.config_path.exists()


def test_mistakes_are_found_before_a_control_is_created(user, live_cairn):
    def refused(*options):
        return user.cli("init", "--url", live_cairn.url, *options, expect=2).stderr

    assert "project_id" in refused("--project-id", "short")
    assert "--control-topic" in refused("--control-id", NO_SUCH_ID)
    assert "closing quotation" in refused("--command", "node 'oops")
    user.config_path.write_text("targets = {}\n")
    assert "cannot add" in refused()
    assert "--state-dir" in refused("--state-dir", "elsewhere")
    assert "cannot write" in refused("--config", user.config_path / "under-a-file.toml")
    assert live_cairn.requests == []
