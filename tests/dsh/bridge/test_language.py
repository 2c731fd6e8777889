import json
import sys

import pytest
from msgspec.structs import replace

from siwc_desktop.base.i18n import best_language, catalog
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.bridge.language import system_languages
from siwc_desktop.dsh.contract import CONTRACT
from tests.support.bridge import BridgeClient, prompt
from tests.support.waiting import until_blocking

CAUSE = "No ChatGPT account is signed in."


def test_a_running_bridge_follows_the_apps_language_and_shares_it_with_the_plugin(home):
    shared = home.root / CONTRACT.language_file

    def choose(language):
        Provider(home)._parts.settings.update_blocking(lambda settings: replace(settings, language=language))

    choose("zh_CN")
    with BridgeClient(home) as bridge:
        bridge.greet()
        message = bridge.call("stream", prompt("Hi")).failure["message"]
        assert message.startswith(f"SIGN_IN_REQUIRED: {catalog('zh_CN')[CAUSE]}")
        assert json.loads(shared.read_bytes()) == {"version": 1, "language": "zh_CN"}
        choose("en")
        until_blocking(lambda: json.loads(shared.read_bytes())["language"] == "en")
        assert CAUSE in bridge.call("stream", prompt("Hi")).failure["message"]


def test_an_error_follows_the_pages_language_and_names_its_controls(home):
    def error_after(**report):
        bridge.send(type="report", parts={}, **report)
        return bridge.call("stream", prompt("Hi")).failure["message"].removeprefix("SIGN_IN_REQUIRED: ")

    with BridgeClient(home) as bridge:
        bridge.greet()
        assert error_after(page={}) == f"{CAUSE} Sign in under Settings > ChatGPT in DSH."
        assert error_after(page={"language": "zh"}).endswith("请查看输入框上方的提示。")
        assert error_after() == f"{CAUSE} Sign in on SIWC Desktop's Account page or with “siwc login”."


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not keep it in variables")
@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({}, "en"),
        ({"LANG": "zh_TW.UTF-8"}, "zh_CN"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, "en"),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "fr:zh_CN:en"}, "zh_CN"),
    ],
)
def test_the_systems_language(monkeypatch, variables, language):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert best_language(system_languages()) == language
