from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from siwc_desktop.dsh.contract import search_package
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.web_search import read_web_search
from siwc_desktop.ui.kit.labels import Label
from tests.support.waiting import until
from tests.support.window import click, dialog, find, open_window, sees, text_of, visible

SWITCH = "Web search on your plan, in profile web"


async def test_search_is_offered_unticked_and_its_switch_shows_what_is_in_force(signed_in, dsh_home):
    profile = dsh_home.profile("web")
    async with open_window(signed_in, "harness", environ=dsh_home.env) as window:
        await click(window, "Connect…")
        question = await dialog(window)
        assert search_package("web") not in text_of(question)
        for label in visible(question, Label):
            if label.text() in (
                "headless",
                "acp",
                "Make ChatGPT the default model",
                "Use your plan for web search",
            ):
                QTest.mouseClick(label, Qt.MouseButton.LeftButton)
        await sees(question, search_package("web"))
        await click(question, "Connect")
        await click(window, "Stop")
        await sees(window, "Search uses your ChatGPT plan")
        assert find(window, SWITCH).isChecked()

        find(window, SWITCH).setFocus()
        QTest.keyClick(find(window, SWITCH), Qt.Key.Key_Space)
        await sees(window, "DSH uses its own search, which needs a DeepSeek key.")
        assert "restart it for the change to apply" in text_of(find(window, "web"))
        assert not read_web_search(read_profile(profile)).on_plan
        await until(lambda: window.focusWidget() is find(window, SWITCH))

        profile.patch_paths[0].write_text("- {id: web, config: {searchProvider: <b>exa}}")
        await click(window, "Refresh")
        await sees(
            window, f"Search uses the provider <b>exa. This is set in {profile.patch_paths[0]}, line 1."
        )
        assert (find(window, SWITCH).isChecked(), find(window, SWITCH).isEnabled()) == (False, False)
        assert "DeepSeek key" not in text_of(window)
