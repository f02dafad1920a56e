def test_the_demo_shows_a_forget_an_outage_and_a_comeback(new_process, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    user = new_process(env={"TMPDIR": str(scratch), "FORGETWATCH_TOKEN": "not the demo's"})
    said = user.cli("demo").stdout
    steps = [
        "request 1 on work: absent (not_returned)",
        "request 1 on work: inconclusive (provider_error)",
        "signature verified: memory.reappeared firing (returned_by_recall)",
    ]
    places = [said.index(step) for step in steps]
    assert places == sorted(places)
    assert "root canal" not in said
    assert list(scratch.iterdir()) == [] and not user.state_dir.exists()
