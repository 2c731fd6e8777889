"""What Connect offers: the everyday model, each model's cost, and the saver."""

import asyncio

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox, QComboBox

from siwc_desktop.core.catalog.saver import SaverState, saver_state
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.changes import carry_out, plan_install
from siwc_desktop.dsh.plugin.default_model import read_default_model
from tests.support.catalogs import ASTRA, LUNA, SOL, with_rates
from tests.support.hosts import WebHost, WebSession
from tests.support.waiting import until
from tests.support.window import click, dialog, find, open_window, sees, text_of


@pytest.fixture(autouse=True)
def rates(simulator):
    with_rates(simulator)


def saver(provider):
    return saver_state(provider.read_settings())


async def test_connect_starts_dsh_on_the_everyday_model_with_the_saver_off(signed_in, dsh_home, simulator):
    def first_message():
        with WebHost(dsh_home) as web:
            created = web.call("session/create", request={"cwd": str(dsh_home.project)})
            WebSession(web, created["sessionId"]).run("hi")

    await signed_in.acknowledge_plan_notice()
    async with open_window(signed_in, environ=dsh_home.env) as window:
        await click(window, "Connect…")
        question = await dialog(window)
        models = find(question, "Default model", QComboBox)
        assert (models.itemText(0), models.currentText()) == (
            "GPT-6.2 Astra · 4× cost",
            "GPT-6.1 Sol · 1× cost",
        )
        assert "An estimate" in text_of(question)
        assert not find(question, "Turn on the saver", QCheckBox).isChecked()
        await click(question, "Connect")
        await click(window, "Stop")
    assert saver(signed_in) is SaverState.OFF
    simulator.respond_with(lambda record: "Hello")
    await asyncio.to_thread(first_message)
    assert {record.body["model"] for record in simulator.requests("responses")} == {SOL}


async def test_defaults_stay_until_a_model_is_picked_and_the_saver_waits_for_connect(signed_in, dsh_home):
    async def connect():
        await until(lambda: not window.page._change.running)
        window.page.start_connecting(profiles)
        return await dialog(window)

    def defaults():
        return [read_default_model(read_profile(each)).model for each in profiles]

    home, profiles = signed_in.home, [dsh_home.profile("web"), dsh_home.profile("acp")]
    for profile, model in zip(profiles, (ASTRA, LUNA), strict=True):
        carry_out(home, plan_install(home, read_profile(profile), model=model))
    async with open_window(signed_in, "harness", environ=dsh_home.env) as window:
        for button, state in (("Cancel", SaverState.OFF), ("Connect", SaverState.ON)):
            assert saver(signed_in) is SaverState.OFF
            question = await connect()
            await sees(question, "Nothing needs to change")
            assert "Profile acp keeps GPT-6 Luna." in text_of(question)
            QTest.keyClick(find(question, "Turn on the saver", QCheckBox), Qt.Key.Key_Space)
            await sees(question, "What changes\nTurn on the saver.")
            await click(question, button)
            await until(lambda state=state: saver(signed_in) is state)
        await click(window, "Stop")
        assert defaults() == [ASTRA, LUNA]

        question = await connect()
        assert find(question, "Turn on the saver") is None
        QTest.keyClick(find(question, "Default model", QComboBox), Qt.Key.Key_Down)
        await sees(question, f"Start new sessions on {SOL}")
        assert "keeps" not in text_of(question)
        await click(question, "Connect")
        await click(window, "Stop")
    assert (defaults(), saver(signed_in)) == ([SOL, SOL], SaverState.ON)


async def test_choosing_a_profiles_first_model_preselects_the_everyday_one(signed_in, dsh_home):
    dsh_home.install(signed_in.home, "web")
    async with open_window(signed_in, "harness", environ=dsh_home.env) as window:
        await click(window, "Choose a model…")
        question = await dialog(window)
        assert "An estimate" in text_of(question)
        await click(question, "Save")
        await sees(window, "Default model: GPT-6.1 Sol")
