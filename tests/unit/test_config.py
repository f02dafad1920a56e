import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forgetwatch.config.load import load, parse
from forgetwatch.errors import ConfigError

HOSTED = """
[targets.work]
kind = "cairn-hosted"
token = "hunter2-token"
control = { id = "c", topic = "office plant" }
"""
HTTP = """
[targets.api]
kind = "http"
url = "http://127.0.0.1:1"
control = { id = "c", topic = "office plant" }
"""


@pytest.fixture
def read(tmp_path):
    def reader(text):
        (tmp_path / "config.toml").write_text(text)
        return load(tmp_path / "config.toml")

    return reader


def test_the_defaults(read):
    config = read(HOSTED)
    work = config.targets["work"]
    assert (config.listen, work.url, work.reads) == (
        "127.0.0.1:9860",
        "https://cairn.ink",
        ["rest", "mcp"],
    )
    assert (work.schedule, work.daily_calls, work.purge_within) == (
        [600, 3600, 86400],
        60,
        60 * 86400,
    )
    assert "hunter2" not in repr(config)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('lisen = "x"', "lisen: unknown key"),
        (HOSTED + "shedule = []", "targets.work.shedule: unknown key"),
        (HOSTED + 'schedule = ["5 weeks"]', "targets.work.schedule.0: must be a duration"),
        (HOSTED + "schedule = []", "targets.work.schedule: List should have at least 1"),
        (HOSTED + "daily_calls = true", "targets.work.daily_calls: Input should be a valid int"),
        (HOSTED + 'url = "http://cairn.example"', "url must be https://, except on loopback"),
        (HOSTED + 'url = "https://me:hunter2@cairn.example"', "no credentials, query or fragment"),
        (HOSTED + 'reads = ["session_start"]', "targets.work.reads.0"),
        (HOSTED.replace("cairn-hosted", "cairn"), "does not match any of the expected tags"),
        (HOSTED.replace("control", "#"), "targets.work.control: is required"),
        (HOSTED.replace('"hunter2-token"', '{ env = "NOT_SET" }'), "variable NOT_SET is not set"),
        (HOSTED.replace('"hunter2-token"', '{ file = "gone" }'), "gone: No such file"),
        (HTTP, "needs a preset, or a get, search or list call"),
        (HTTP + 'preset = "server-memory"', 'needs kind = "mcp"'),
        (
            HTTP + 'calls.forget = { path = "/all" }\ncalls.list = { path = "/", memories = "@" }',
            "calls.forget must use {id}",
        ),
        (
            HTTP + 'calls.get = { method = "DELETE", path = "/{id}", memories = "@" }',
            "must be GET or POST",
        ),
        (
            HTTP.replace("127.0.0.1", "10.0.0.1") + 'token = "hunter2"',
            "must be https:// to carry a token",
        ),
        ('api_token = "hunter2"', "api_token: must have at least 32 characters"),
        ('database = "mysql://hunter2@db"', "database: must be a postgresql:// URL"),
        ('time_zone = "Mars/Olympus"', "time_zone: invalid timezone"),
        ('listen = "9860"', 'listen: must be like "127.0.0.1:9860"'),
        ('[receivers.a]\nkind = "slack"\nurl = "hunter2"', "receivers.a.url: must be an http"),
        (
            '[receivers.a]\nkind = "slack"\nurl = "https://a"\ntargets = ["b"]',
            "no target is named b",
        ),
        ("[targets", "is not valid TOML"),
    ],
)
def test_an_error_names_the_key_and_never_a_secret(read, text, cause):
    with pytest.raises(ConfigError) as refused:
        read(text)
    assert cause in str(refused.value)
    assert "hunter2" not in str(refused.value)


def test_secrets_come_from_the_environment_a_file_or_systemd(read, tmp_path, monkeypatch):
    def token(form):
        return (
            read(HOSTED.replace('"hunter2-token"', form)).targets["work"].token.get_secret_value()
        )

    monkeypatch.setenv("A_TOKEN", "from-env")
    (tmp_path / "token").write_text("\ufefffrom-file\r\n")
    assert (token('{ env = "A_TOKEN" }'), token('{ file = "token" }')) == ("from-env", "from-file")
    (credentials := tmp_path / "credentials").mkdir()
    (credentials / "token").write_text("from-systemd")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(credentials))
    assert token('{ file = "token" }') == "from-systemd"


values = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["env", "file", "id", "get"]), inner)
    ),
    max_leaves=4,
)
KEYS = ["kind", "url", "token", "control", "preset", "calls", "reads", "scope", "command", "files"]


@given(st.sampled_from([HOSTED, HTTP]), st.sampled_from(KEYS), values)
def test_any_value_is_accepted_or_refused_cleanly(tmp_path_factory, base, key, value):
    raw = tomllib.loads(base)
    next(iter(raw["targets"].values()))[key] = value
    try:
        config = parse(raw, tmp_path_factory.getbasetemp())
    except ConfigError as refused:
        assert str(refused).startswith("targets.")
    else:
        assert config.targets.keys() == raw["targets"].keys()
