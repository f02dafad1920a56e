import pytest

from forgetwatch_sandbox.local import LocalCairn
from tests.stores.notes import Notes


@pytest.fixture
def notes():
    with Notes() as opened:
        yield opened


@pytest.fixture
def local(tmp_path):
    return LocalCairn(tmp_path / "home")
