from siwc_desktop.cli.main import COMMANDS


async def test_a_context_size_is_set_checked_and_restored(signed_in, siwc):
    model = (await signed_in.catalog()).models[0]
    assert siwc.json("models", "set", model.slug, "context=150.5k")["contextWindow"] == 150_500
    assert "compacted very often" in siwc("models", "set", model.slug, "context=50,000").stderr
    assert "CONTEXT_SIZE_INVALID" in siwc("models", "set", model.slug, "context=lots", expect=1).stderr
    assert "MODEL_UNKNOWN" in siwc("models", "set", "mistyped", "context=200k", expect=1).stderr
    assert signed_in.read_settings().context_overrides == {model.slug: 50_000}
    assert siwc.json("models", "set", model.slug, "context=")["contextWindow"] == model.context_window


def test_the_help_lists_every_command(siwc):
    listed = [line.split()[0] for line in siwc("--help").stdout.partition("Commands:\n")[2].splitlines()]
    assert listed == list(COMMANDS)


async def test_a_models_name_cannot_drive_the_terminal_or_flood_it(signed_in, siwc, simulator):
    listed = [{"slug": f"m{number}", "visibility": "list"} for number in range(5000)]
    listed[0] |= {"display_name": "\x1b[2J\x9b\u202eevil" + "x" * 100_000, "description": "\u200fa\u2066b"}
    listed[1]["slug"] = "bad\x1b[31m"
    simulator.catalog = {"models": listed}
    table, described = siwc("models").stdout, siwc.json("models", "--cached")
    assert len(table) < 1_000_000
    assert r"\x1b[2J\x9b\u202eevil" in table
    assert all(line.isprintable() for line in table.splitlines())
    assert (len(described), described[0]["description"]) == (4999, r"\u200fa\u2066b")


async def test_adding_says_that_it_uses_the_plan_and_set_takes_several_values(signed_in, siwc):
    added = siwc("models", "add", "sample-2-lyra")
    assert "use your ChatGPT plan" in added.stderr
    assert "has no context size" in added.stderr
    assert "(added by you)" in added.stdout
    report = siwc.json("models", "set", "sample-2-lyra", "context=272k", "effort=high", "verbosity=low")
    wanted = {"added": True, "contextWindow": 272_000, "defaultEffort": "high", "verbosity": "low"}
    assert wanted.items() <= report.items()
    assert "effort=LEVEL" in siwc("models", "set", "sample-2-lyra", "efort=high", expect=2).stderr
    assert siwc.json("models", "remove", "sample-2-lyra") == {"slug": "sample-2-lyra", "listed": False}
