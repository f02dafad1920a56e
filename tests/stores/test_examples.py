"""The example configs."""

import re
import tomllib
from pathlib import Path

import pytest

from forgetwatch.config.load import load
from forgetwatch.config.targets import preset_names
from forgetwatch.keys import Keys
from forgetwatch.watch.context import set_up
from tests.stores.notes import TEXT, TOPIC
from tests.support.configs import SECRET

EXAMPLES = Path(__file__).parents[2] / "config"


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_each_example_loads(path, monkeypatch, clock):
    for name in re.findall(r'env = "(\w+)"', path.read_text()):
        monkeypatch.setenv(name, "https://example.com/" if name.endswith("URL") else SECRET)
    setups = set_up(load(path), clock, Keys(SECRET))
    assert setups
    assert all(setup.target.reads for setup in setups.values())


@pytest.mark.parametrize("preset", preset_names())
def test_each_preset_has_an_example(preset):
    assert f'preset = "{preset}"' in (EXAMPLES / f"{preset}.toml").read_text()


async def test_the_store_described_from_scratch_works(start_rig, notes):
    target = tomllib.loads((EXAMPLES / "described.toml").read_text())["targets"]["notes"]
    target |= {"url": target["url"].replace("https://notes.example.com", notes.url), "token": "t"}
    rig = await start_rig(targets={"notes": target})
    notes.notes["m"] = TEXT
    request = await rig.forget("notes", "m", TOPIC)
    assert request["state"] == "absent"
    notes.notes["m"] = TEXT
    assert (await rig.check(request))["state"] == "reappeared"
