"""How commands find the config and the daemon, and how they end if they cannot."""

import re
from pathlib import Path

from forgetwatch.cli.app import app
from forgetwatch.cli.output import say, table
from tests.support import configs

THROUGH_THE_DAEMON = [
    ["forget", "work", "x"],
    ["track", "work", "x"],
    ["status"],
    ["list"],
    ["show", "1"],
    ["check", "1"],
    ["ack", "1"],
    ["topic", "1", "words"],
    ["stop", "1"],
    ["rebind", "work"],
    ["retire", "work"],
]


def test_with_the_daemon_down_nothing_can_be_told(new_process, live_cairn):
    user = new_process(targets={"work": configs.hosted(live_cairn)})
    assert "forgetwatch run" in user.cli("status", expect=3).stderr
    # A port that is held, but on which nothing listens.
    live_cairn.stop()
    user.env |= {"FORGETWATCH_URL": live_cairn.url, "FORGETWATCH_TOKEN": "x" * 32}
    for command in THROUGH_THE_DAEMON:
        problem = user.json(*command, expect=3)
        assert problem["error"] == "unavailable" and "forgetwatch run" in problem["detail"]


def test_a_bad_config_is_named(new_process):
    user = new_process()
    user.config_path.write_text("listen = ")
    for command in (["status"], ["doctor"], ["drill", "work"], ["init"], ["run"]):
        assert f"{user.config_path} is not valid TOML" in user.cli(*command, expect=2).stderr
    user.config_path.write_text("lisen = 1")
    assert "lisen: unknown key" in user.json("doctor", expect=2)["detail"]
    for options in (["--config", "gone.toml", "status"], ["status", "--config=gone.toml"]):
        assert f"no config at {user.folder}/gone.toml" in user.cli(*options, expect=2).stderr
    assert "needs a file" in user.cli("--config", expect=2).stderr


def test_a_url_and_a_token_stand_in_for_the_config(new_process, inbox):
    daemon = new_process().start()
    daemon.config_path.unlink()
    daemon.env |= {"FORGETWATCH_URL": daemon.url + "/", "FORGETWATCH_TOKEN": daemon.token}
    assert "forgetwatch init" in daemon.cli("status").stdout
    daemon.env["FORGETWATCH_TOKEN"] = "mistyped"
    assert "rejected the API token" in daemon.cli("status", expect=2).stderr
    for url in ("localhost", "http://localhost:port", "http://"):
        daemon.env["FORGETWATCH_URL"] = url
        assert "FORGETWATCH_URL must be" in daemon.cli("status", expect=2).stderr

    daemon.env["FORGETWATCH_URL"], inbox.reply_body = inbox.url, b"<html>some other site</html>"
    for inbox.status in (200, 502):
        assert re.search("not (from|as) forgetwatch", daemon.cli("status", expect=3).stderr)
    inbox.status, inbox.reply_body = 200, b'"a private sentence"'
    done = daemon.cli("status", expect=3)
    assert "forgetwatch failed" in done.stderr and "private" not in done.stderr


def test_text_from_outside_cannot_steer_the_terminal(capsys):
    say("\n".join(table([("a\x1b[2J\nb", "牙醫")])))
    assert capsys.readouterr().out == "a\\x1b[2J\\nb  牙醫\n"


def test_the_manual_lists_every_command():
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    names = [one.name for one in (*app.registered_commands, *app.registered_groups)]
    assert [name for name in names if not re.search(rf"^\| `{name}[ `]", manual, re.M)] == []
