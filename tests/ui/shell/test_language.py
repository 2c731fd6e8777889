"""The window in Chinese, and what stays English beside it."""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path
from unittest.mock import patch

import pytest
from msgspec.structs import replace
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QLineEdit

from siwc_desktop import RESOURCES
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.usage.writer import append
from siwc_desktop.ui.kit.labels import Label
from siwc_desktop.ui.pages.registry import PAGES
from siwc_desktop.ui.shell.demo import BANNER
from siwc_desktop.ui.shell.language import apply_language
from siwc_desktop.ui.shell.sample_usage import sample_usage
from tests.support.bridge import BridgeClient, prompt
from tests.support.commands import environment
from tests.support.dsh import own_dsh_hidden
from tests.support.timing import assorted, store
from tests.support.waiting import until
from tests.support.window import click, dialog, find, go, open_window, run, sees, settle, text_of, visible

WORD = re.compile(r"[A-Za-z]{2,}")

#: Each page, and a text that it shows once it has loaded.
LOADED = {
    "activity": "Cache hit rate",
    "account": "Where tokens are kept",
    "models": "Context size",
    "policy": "Headers timeout",
    "timing": "Cache hit rate",
    "harness": "DeepSeek Harness was not found",
    "compaction": "DeepSeek Harness was not found",
    "network": "Not checked yet",
}
LOADED_WITH_DSH = {**LOADED, "harness": "Run self-test", "compaction": "Automatic"}

#: Markup, paths, addresses, commands, error codes, shortcuts and units are the same in every language.
NEUTRAL = re.compile(
    r"<[^>]+>|“siwc [ a-z-]+”|[!-~]*[/\\@][!-~]*|\b[A-Z_]+\b|Ctrl\+\S+|\d (ms|min|[kKM]i?B)", re.ASCII
)

#: DSH's profiles and presets, and the letters in its version.
NAMES = {"web", "desktop", "headless", "sdk", "acp", "standard", "ptc", "cordis", "minimal", "rc"}


def shown_texts(window):
    """What the window shows, paints by hand, or tells a screen reader."""
    texts, draw = [], QPainter.drawText

    def record(painter, *arguments):
        texts.extend(each for each in arguments if isinstance(each, str))
        return draw(painter, *arguments)

    with patch.object(QPainter, "drawText", record):
        for widget in visible(window):
            texts += [widget.toolTip(), widget.accessibleName(), widget.accessibleDescription()]
            if isinstance(widget, QLabel | QAbstractButton):
                texts.append(widget.text())
            if isinstance(widget, QAbstractButton) and (menu := getattr(widget, "menu", lambda: None)()):
                texts += [action.text() for action in menu.actions()]
            elif isinstance(widget, QLineEdit):
                texts.append(widget.placeholderText())
            elif isinstance(widget, QComboBox):
                texts += map(widget.itemText, range(widget.count()))
        window.grab()
    return set(texts)


def english_in(window):
    """Texts with a Latin word that is neither data nor one that the Chinese catalog itself uses."""
    catalog = json.loads((RESOURCES / "locale" / "zh_CN.json").read_bytes())
    own = re.sub(r"\{.*?\}|siwc [ a-z-]+", "", "\n".join(catalog.values()))
    provider = window.context.provider
    data = [account.label for account in provider.read_accounts().accounts]
    data.append(window.context.environ.get("DSH_HOME"))
    for model in provider._parts.catalogs.cached().models:
        data += [model.name, model.slug, model.description]
        data += [text for effort in model.efforts for text in (effort.id, effort.description)]
    known = {*WORD.findall(own), *NAMES}

    def is_english(text):
        for each in sorted(filter(None, data), key=len, reverse=True):
            text = text.replace(each, " ")
        return not known.issuperset(WORD.findall(NEUTRAL.sub(" ", text)))

    return sorted(filter(is_english, shown_texts(window)))


def demo_window(provider, environ=None):
    return open_window(provider, size=(1000, 1400), environ=environ or {"PATH": ""}, banner=BANNER)


async def tour(provider, dsh_home=None):
    """The English that is left on each page."""
    left, loaded = {}, LOADED_WITH_DSH if dsh_home else LOADED
    async with demo_window(provider, dsh_home and dsh_home.env) as window:
        await click(await dialog(window), tr("Got it"))
        for name in PAGES:
            await sees(await go(window, name), tr(loaded[name]))
            await settle()
            left[name] = english_in(window)
        await click(window, tr("Run checks"))
        await until(lambda: (report := find(window, tr("Copy report"))) and report.isEnabled())
        left["checks"] = english_in(window)
    return {name: texts for name, texts in left.items() if texts}


def print_tour_in_the_system_language():
    async def main():
        async with aclosing(Provider(Home.from_environment())) as provider:
            apply_language(provider)
            print(json.dumps(await tour(provider)))

    with own_dsh_hidden():
        run(main())


async def choose(provider, language):
    await provider._parts.settings.update(lambda settings: replace(settings, language=language))
    apply_language(provider)


@pytest.fixture
async def chinese(provider):
    await choose(provider, "zh_CN")
    yield provider
    await choose(provider, "en")


@pytest.fixture
async def furnished(signed_in):
    """With something to show on every page."""
    models = [model.slug for model in (await signed_in._parts.catalogs.get()).models]
    append(
        signed_in.home.usage_file,
        sample_usage(signed_in.clock(), [signed_in.read_accounts().active_id], models),
    )
    store(signed_in._parts.timing.folder, assorted(40))
    return signed_in


async def test_with_the_override_every_page_is_chinese(chinese, furnished, dsh_home):
    await asyncio.to_thread(dsh_home.install, furnished.home, "web")
    assert await tour(furnished, dsh_home) == {}


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the environment does not set the language")
async def test_on_a_chinese_system_every_page_is_chinese(furnished):
    done = await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-c", f"import {__name__} as test; test.print_tour_in_the_system_language()"],
        cwd=Path(__file__).parents[3],
        env=environment(furnished.home, LC_ALL="zh_CN.UTF-8", LANGUAGE=""),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert furnished.read_settings().language == "system"
    assert json.loads(done.stdout) == {}


async def test_text_that_goes_around_the_catalog_is_noticed(chinese, furnished):
    class Painted(QLabel):
        def paintEvent(self, event):
            with QPainter(self) as painter:
                painter.drawText(0, 0, "Painted by hand")

    async with demo_window(furnished) as window:
        for widget in (Label("Cancel"), Label(f"3 models, {tr('just now')}"), Painted()):
            window.page.add(widget)
        await settle()
        assert english_in(window) == ["3 models, 刚刚", "Cancel", "Painted by hand"]


async def test_an_error_from_the_core_is_chinese_under_the_same_code(chinese, furnished):
    furnished.home.settings_file.write_text(json.dumps({"version": 99}))
    try:
        async with open_window(furnished, "policy") as window:
            await sees(window, "文件未作改动。请更新 SIWC Desktop。")
            assert "的格式版本为 99" in text_of(window)
            assert "SETTINGS_INVALID" in text_of(window)
    finally:
        furnished.home.settings_file.unlink()


async def test_the_command_line_stays_english_and_the_bridge_follows_the_app(chinese, siwc, monkeypatch):
    def ask_bridge():
        with BridgeClient(chinese.home) as bridge:
            bridge.greet()
            return bridge.call("stream", prompt("Hello")).failure

    siwc.env.update(LC_ALL="zh_CN.UTF-8", PATH="")
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    report, failure = await asyncio.gather(
        asyncio.to_thread(siwc.json, "doctor", expect=1), asyncio.to_thread(ask_bridge)
    )
    english = "No ChatGPT account is signed in."
    assert tr(english) != english
    assert english in json.dumps(report)
    assert tr(english) in failure["message"]
