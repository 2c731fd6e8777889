from tests.support.commands import Siwc


def test_search_is_shown_and_switched(home, dsh_home):
    siwc = Siwc(home, **dsh_home.variables)
    dsh_home.install(home, "web")
    advice = "needs a DeepSeek key. To use your plan instead, run: siwc dsh search --profile web on"
    assert advice in siwc("dsh", "status", "--profile", "web").stdout
    dsh_home.install(home, "acp")
    assert siwc("dsh", "status").stdout.count("needs a DeepSeek key") == 1
    on = siwc.json("dsh", "search", "--profile", "web", "on")
    assert (on["onPlan"], on["state"], on["origin"], on["problem"]) == (True, "plan", "siwc-desktop", None)
    assert "on your plan: off" in siwc("dsh", "search", "--profile", "web", "off").stdout
