from siwc_desktop.cli.main import COMMANDS
from tests.support.catalogs import ASTRA, LUNA, SOL, with_rates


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
    assert "500,000 is the context size of sample-2.1-orion, and only a guess" in added.stderr
    assert "500,000" in added.stdout
    assert "(added by you)" in added.stdout
    report = siwc.json("models", "set", "sample-2-lyra", "context=272k", "effort=high", "verbosity=low")
    wanted = {"added": True, "contextWindow": 272_000, "defaultEffort": "high", "verbosity": "low"}
    assert wanted.items() <= report.items()
    assert "needs a context size" in siwc("models", "set", "sample-2-lyra", "context=", expect=1).stderr
    again = siwc("models", "add", "sample-2-lyra")
    assert ("272,000" in again.stdout, "guess" in again.stderr) == (True, False)
    assert "effort=LEVEL" in siwc("models", "set", "sample-2-lyra", "efort=high", expect=2).stderr
    assert siwc.json("models", "remove", "sample-2-lyra") == {"slug": "sample-2-lyra", "listed": False}


async def test_a_script_must_give_a_size_when_no_listed_model_has_one(signed_in, siwc, simulator):
    for model in simulator.catalog["models"]:
        model.pop("context_window", None)
    assert "--context 272k" in siwc("models", "add", "sample-2-lyra", expect=2).stderr
    assert simulator.requests("responses") == []


async def test_a_model_added_without_a_size_gets_advice_that_works(signed_in, siwc):
    signed_in.home.settings_file.write_text('{"version": 1, "models": {"old": {"added": {}}}}')
    warning = siwc("models").stderr
    assert "old: This model has no context size. Newer DSH refuses" in warning
    command = warning.partition("“siwc ")[2].partition("”")[0].replace("SIZE", "272k")
    assert siwc.json(*command.split())["contextWindow"] == 272_000
    assert siwc("models").stderr == ""


async def test_costs_are_listed_as_an_estimate(signed_in, siwc, simulator):
    with_rates(simulator)
    listed = siwc("models")
    assert [line.split()[-1] for line in listed.stdout.splitlines()[1:3]] == ["4×", "1×"]
    assert "An estimate" in listed.stderr
    costs = {each["slug"]: each["relativeCost"] for each in siwc.json("models")}
    assert (costs[ASTRA], costs[SOL], costs["sample-2.1-orion"]) == (4, 1, None)


async def test_the_saver_and_each_part_are_set_and_show_what_is_in_force(signed_in, siwc, simulator):
    with_rates(simulator)
    assert siwc.json("models", "saver")["state"] == "off"
    assert not signed_in.home.settings_file.exists()
    assert "may cost quality" in siwc("models", "saver", "on").stdout
    assert siwc.json("models")[0]["verbosity"] == "low"
    assert signed_in.read_settings().policy.compact_at_tokens == 120_000
    report = siwc.json("models", "saver", "off", "reviews", "verbosity")
    assert (report["state"], report["parts"]["titles"]["model"]) == ("partly-on", LUNA)
    assert [name for name, each in report["parts"].items() if not each["on"]] == ["verbosity", "reviews"]
    assert siwc.json("models")[0]["verbosity"] is None
    assert "'titles'" in siwc("models", "saver", "on", "title", expect=2).stderr
    assert "The saver is off" in siwc("models", "saver", "off").stdout
