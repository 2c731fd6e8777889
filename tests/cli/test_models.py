from siwc_desktop.cli.main import COMMANDS


async def test_a_context_size_is_set_checked_and_restored(signed_in, siwc):
    model = (await signed_in.catalog()).models[0]
    assert siwc.json("models", "set", model.slug, "context=150.5k")["contextWindow"] == 150_500
    assert "cannot compact" in siwc("models", "set", model.slug, "context=50,000").stderr
    assert "CONTEXT_SIZE_INVALID" in siwc("models", "set", model.slug, "context=lots", expect=1).stderr
    assert "MODEL_UNKNOWN" in siwc("models", "set", "mistyped", "context=200k", expect=1).stderr
    assert signed_in.settings.read().context_overrides == {model.slug: 50_000}
    assert siwc.json("models", "set", model.slug, "context=")["contextWindow"] == model.context_window


def test_the_help_lists_every_command(siwc):
    listed = [line.split()[0] for line in siwc("--help").stdout.partition("Commands:\n")[2].splitlines()]
    assert listed == list(COMMANDS)
