import pytest

from forgetwatch_sandbox.local import LocalCairn


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A newcomer's home. Commands must not find the Cairn or the token of whoever runs this."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CAIRN_MEMORY_HOME", "CAIRN_MCP_TOKEN", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def local(home):
    return LocalCairn(home)
