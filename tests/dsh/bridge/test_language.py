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
    shared = home.root / CONTRACT.texts_file

    def choose(language):
        Provider(home).settings.update_blocking(lambda settings: replace(settings, language=language))

    choose("zh_CN")
    with BridgeClient(home) as bridge:
        bridge.greet()
        message = bridge.call("stream", prompt("Hi")).failure["message"]
        assert message.startswith(f"SIGN_IN_REQUIRED: {catalog('zh_CN')[CAUSE]}")
        assert json.loads(shared.read_bytes()) == {"version": 1, "texts": catalog("zh_CN")}
        choose("en")
        until_blocking(lambda: not shared.exists())
        assert CAUSE in bridge.call("stream", prompt("Hi")).failure["message"]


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
