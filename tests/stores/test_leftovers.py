"""Leftover bytes, at `forget` and by `scan`."""

import json
import os
import subprocess

import pytest

from forgetwatch_sandbox.local import LocalCairn
from tests.stores.notes import TEXT, TOPIC
from tests.support import configs
from tests.support.rig import verdict


@pytest.mark.parametrize("layout", ["A", "B"])
async def test_forget_names_the_files_that_hold_the_text(start_rig, tmp_path, layout):
    local = LocalCairn(tmp_path / "home", layout)
    work = configs.local(local)
    local.save_conversation(f"The user said: {TEXT}")
    memory = local.remember(TEXT)
    backup = local.backup()
    rig = await start_rig(targets={"work": work | {"files": [backup]}})
    request = await rig.forget("work", memory, TOPIC)
    assert (*verdict(request), request["residue"]["result"]) == ("absent", "not_returned", "found")
    holding = {one["path"] for one in request["residue"]["files"] if one["result"] == "text"}
    assert holding >= {str(local.database), str(backup)}
    assert not any(b"canal" in path.read_bytes() for path in rig.state_dir.iterdir())


@pytest.mark.parametrize(
    ("text", "names", "result"),
    [
        (TEXT, ["clean"], "none"),
        (TEXT, ["clean", "missing"], "unknown"),
        ("PIN 42", ["clean"], "unknown"),
        (TEXT, [], None),
    ],
)
async def test_only_files_that_were_searched_are_called_clean(
    start_rig, notes, tmp_path, text, names, result
):
    (tmp_path / "clean").write_text("nothing here")
    notes.notes["m"] = text
    rig = await start_rig(targets={"work": notes.target(files=[tmp_path / n for n in names])})
    request = await rig.forget("work", "m")
    assert (request["state"], request["residue"] and request["residue"]["result"]) == (
        "absent",
        result,
    )


def test_scan_reads_the_phrase_from_stdin_and_records_on_a_request(new_process, notes, tmp_path):
    folder, phrase = tmp_path / "files", "使用者下週三要去台大醫院回診"
    folder.mkdir()
    (folder / "clean").write_text("nothing here")
    targets = {"work": notes.target(files=[folder]), "bare": notes.target()}
    process = new_process(targets=targets)
    assert process.json("scan", "work", stdin=phrase)["result"] == "none"
    assert "too short" in process.cli("scan", "work", stdin="abc", expect=2).stderr
    assert "no `files`" in process.cli("scan", "bare", stdin=phrase, expect=2).stderr
    command = [*process.command, "scan", "work"]
    big5 = subprocess.run(
        command, env=process.env, input=phrase.encode("big5"), capture_output=True
    )
    assert (big5.returncode, b"not UTF-8" in big5.stderr) == (2, True)

    for number in range(1001):
        (folder / f"archive{number}").write_bytes(b"7z\xbc\xaf\x27\x1c")
    assert process.json("scan", "work", stdin=phrase, expect=3)["result"] == "unknown"

    (folder / os.fsdecode(b"z\xff.json")).write_text(json.dumps({"said": phrase}))
    process.start()
    request, other = (process.json("track", name, "m", expect=None) for name in targets)
    process.cli("scan", "work", "--request", other["id"], stdin=phrase, expect=2)
    done = process.cli("scan", "work", "--request", request["id"], stdin=phrase + "\n", expect=1)
    assert "Leftover bytes found" in done.stdout
    residue = process.show(request)["residue"]
    assert (residue["result"], residue["files"][0]["path"]) == ("found", f"{folder}/z\ufffd.json")
    assert phrase not in done.stdout + process.log
