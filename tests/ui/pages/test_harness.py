import codecs

from msgspec.structs import replace
from PySide6.QtWidgets import QCheckBox

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.contract import OUR_BACKEND, PLUGIN_PACKAGE, PROVIDER_ID
from siwc_desktop.dsh.host.manifest_edits import create_profile
from siwc_desktop.dsh.host.packages import add_package, installed
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.host.profiles import profile_names
from siwc_desktop.dsh.plugin.launcher import current_launcher, plugin_package
from siwc_desktop.dsh.plugin.state import plugin_status
from siwc_desktop.ui.pages.plans import show_failures
from tests.support.dsh import DesktopApp, HangingDsh, write_program
from tests.support.waiting import until
from tests.support.window import (
    choose_path,
    click,
    dialog,
    find,
    go,
    open_window,
    pick,
    sees,
    settle,
    text_of,
)


async def test_connecting_changes_only_what_was_ticked_and_uninstalling_undoes_it(signed_in, dsh_home):
    profile = dsh_home.profile("web")
    async with open_window(signed_in, "harness", environ=dsh_home.env) as window:
        assert "Looking for DSH…" in text_of(window)
        await sees(window, "web, headless, sdk, sdk-minimal, acp")
        await click(window, "Connect…")
        await click(await dialog(window), "Cancel")
        assert dsh_home.snapshot() == {}

        await click(window, "Connect…")
        question = await dialog(window)
        for name in ("headless", "acp", "Make ChatGPT the default model"):
            find(question, name, QCheckBox).click()
        await until(lambda: "Start new sessions" not in text_of(question))
        await sees(question, str(profile.manifest_path))
        await click(question, "Connect")
        await click(window, "Stop")
        await sees(window, "New sessions start on DeepSeek")
        assert profile_names(dsh_home.path) == ["web"]

        await click(window, "Choose a model…")
        await click(await dialog(window), "Save")
        await sees(window, "Default model: Sample-2.1-Orion")
        await pick(window, "More for profile web", "Uninstall…")
        await click(await dialog(window), "Uninstall")
        await sees(window, "Not connected")
        assert "Default model: DeepSeek" in text_of(window)
        assert installed(profile, PLUGIN_PACKAGE) is None


async def test_a_model_that_a_stopped_dsh_saved_is_never_called_changed(signed_in, dsh_home):
    dsh_home.install(signed_in.home, "web")
    web = dsh_home.profile("web")
    web.patch_paths[0].write_text("- {id: agent-default-model, config: {provider: other, model: theirs}}")
    before = dsh_home.snapshot()
    async with open_window(signed_in, "harness", environ=dsh_home.env) as window:
        await sees(window, "Default model: theirs (saved in DSH)")
        await click(window, "Choose a model…")
        await sees(window, "Start DSH and try again, or pick the model in DSH.")
        assert "is set" not in text_of(window)
        await settle()
        window.page.start_connecting([web])
        question = await dialog(window)
        await sees(question, "Nothing can be changed now")
        assert not find(question, "Connect").isEnabled()
        await click(question, "Cancel")
    assert dsh_home.snapshot() == before


async def test_a_moved_app_and_a_rival_are_each_fixed_in_one_click(provider, dsh_home):
    home, profile = provider.home, dsh_home.profile("sdk")
    add_package(
        home.root, profile, plugin_package(replace(current_launcher(home), command=("/<b>old/siwc",)))
    )
    async with open_window(provider, "harness", environ=dsh_home.env) as window:
        await sees(window, "/<b>old/siwc, which no longer exists")
        assert current_launcher(home).command[0] in text_of(window)
        await click(window, "Update")
        await sees(window, "Connected")
        assert plugin_status(home, read_profile(profile)).launcher == current_launcher(home)

        dsh_home.add_bundle(
            "sdk", "rival", "- insert: [{name: rival}]", f"registerAdapter(['{PROVIDER_ID}'])"
        )
        await click(window, "Refresh")
        await click(window, "Switch it off")
        await sees(window, "Connected")
        assert installed(profile, "rival") is None


async def test_a_preset_that_cannot_start_leads_to_its_compaction_page(provider, dsh_home):
    create_profile(dsh_home.profile("web"))
    dsh_home.install(provider.home, "sdk")
    dsh_home.profile("sdk").patch_paths[0].write_text(
        "- {id: compaction-basic, disabled: true}\n"
        f"- insert: [{{id: mine, name: {OUR_BACKEND}, config: {{maxSummaryBytes: 0}}}}]\n"
    )
    async with open_window(provider, "harness", environ=dsh_home.env) as window:
        await click(window, "Go to Compaction")
        await until(lambda: window.page.name == "compaction")
        await sees(window.page, "Whole profile")  # Not the presets of web, which comes first.


async def test_desktop_is_waited_for_with_try_again(provider, dsh_home):
    app = DesktopApp(dsh_home)
    async with open_window(provider, "harness", environ=dsh_home.env) as window:
        await sees(window, "has not been opened yet")
        app.open_once()
        with app.running():
            await click(window, "Try again")
            await sees(window, "DSH Desktop is running")
            assert find(find(window, "desktop"), "Connect…") is None
        await click(window, "Try again")
        await until(lambda: find(find(window, "desktop"), "Connect…"))


async def test_a_missing_or_broken_dsh_offers_a_next_step(provider, dsh_home, tmp_path):
    environ = {**dsh_home.env, "SIWC_DSH": "", "PATH": str(tmp_path / "bin")}
    async with open_window(provider, "harness", environ=environ) as window:
        await sees(window, "DeepSeek Harness was not found")
        write_program(tmp_path / "bin" / "dsh", "exit 1")
        await click(window, "Try again")
        await sees(window, "DSH_UNUSABLE")
        write_program(tmp_path / "bin" / "dsh", f'exec "{dsh_home.command}" "$@"')
        await click(window, "Try again")
        await sees(window, "0.2.1-rc.2")


async def test_dsh_can_be_located_and_forgotten(provider, dsh_home, without_dsh, tmp_path):
    del without_dsh["DSH_HOME"]
    command = write_program(tmp_path / "far" / "dsh", f'exec "{dsh_home.command}" "$@"')
    async with open_window(provider, "harness", environ=without_dsh) as window:
        await sees(window, "npm install -g")
        await click(window, "Choose…")
        await choose_path(window, dsh_home.path)
        await sees(window, str(dsh_home.path))
        await click(window, "Locate…")
        await choose_path(window, write_program(tmp_path / "other", "echo hello"))
        await sees(window, "did not report a DSH version")
        await click(window, "Locate…")
        await choose_path(window, command)
        await sees(window, "0.2.1-rc.2")
        assert str(dsh_home.path) in text_of(window)

        (tmp_path / "bin").mkdir()
        command.rename(tmp_path / "bin" / "dsh")
        await click(window, "Refresh")
        await sees(window, f"is gone: {command}")
        assert str(tmp_path / "bin" / "dsh") in text_of(window)
        await click(window, "Forget it")
        await until(lambda: "is gone" not in text_of(window))
        assert str(dsh_home.path) in text_of(window)


async def test_a_failed_install_is_shown_and_can_be_retried(provider, dsh_home):
    profile = dsh_home.profile("sdk")
    create_profile(profile)
    profile.shared_modules.write_text("a file in the folder's place")
    async with open_window(provider, "harness", environ=dsh_home.env) as window:
        await click(await until(lambda: find(window, "sdk")), "Connect…")
        await click(await dialog(window), "Connect")
        await sees(window, "STORE_UNWRITABLE")
        profile.shared_modules.unlink()
        await click(window, "Try again")
        await click(await dialog(window), "Connect")
        await sees(window, "DSH is connected in sdk.")


async def test_every_profile_that_fails_to_connect_is_shown(provider, dsh_home):
    web, headless, acp = map(dsh_home.profile, ("web", "headless", "acp"))
    create_profile(web)
    web.patch_paths[0].write_text(f"- {{id: {PLUGIN_PACKAGE}, disabled: true}}\n")
    web.shared_modules.write_text("a file in the folder's place")
    async with open_window(provider, "harness", environ=dsh_home.env) as window:
        await click(window, "Connect…")
        await click(await dialog(window), "Connect")
        error = await until(lambda: window.page.error)
        shown = text_of(find(window, error.message))
    assert [shown.count(f"Profile {each.name}: ") for each in (web, headless, acp)] == [1, 1, 1]
    assert [shown.count(text) for text in ("PLUGIN_OVERRIDDEN", "STORE_UNWRITABLE", "Try again")] == [1, 1, 1]


async def test_every_profile_that_fails_to_update_is_shown(provider, dsh_home):
    profiles = [dsh_home.profile(name) for name in ("web", "sdk", "acp")]
    for profile in profiles:
        dsh_home.install(provider.home, profile.name)
    (profiles[0].shared_modules / PLUGIN_PACKAGE / "old.js").touch()
    async with open_window(provider, "harness", environ=dsh_home.env) as window:
        await sees(window, "The plugin has an update for web, sdk, acp.")
        for profile in profiles[1:]:
            profile.manifest_path.write_bytes(codecs.BOM_UTF8 + profile.manifest_path.read_bytes())
        await click(window, "Update all profiles")
        await sees(window, "The plugin is up to date in web.")
        shown = text_of(find(window, window.page.error.message))
    assert [f"Profile {each.name}: " in shown for each in profiles] == [False, True, True]


async def test_many_failures_leave_room_for_the_page(provider, without_dsh):
    failures = [SiwcError(Code.PROFILE_BUSY, f"Profile p{number}: busy.", "Wait.") for number in range(40)]
    async with open_window(provider, "harness", size=(800, 560), environ=without_dsh) as window:
        show_failures(window.page, failures, None)
        await settle()
        notice = find(window, failures[0].message)
        assert all(error.message in text_of(notice) for error in failures)
        assert notice.height() < window.height() / 2


async def test_leaving_after_an_uninstall_never_shows_the_old_connection(signed_in, dsh_home):
    await signed_in.acknowledge_plan_notice()
    dsh_home.install(signed_in.home)
    async with open_window(signed_in, environ=dsh_home.env) as window:
        await sees(window, "Using ChatGPT plan")
        await pick(await go(window, "harness"), "More for profile sdk", "Uninstall…")
        await click(await dialog(window), "Uninstall")
        await sees(window, "Not connected")
        window.go("account")
        await until(lambda: window.page.name == "account")
        assert "Using ChatGPT plan" not in text_of(window)


async def test_a_dsh_that_hangs_delays_neither_a_save_nor_closing(provider, tmp_path):
    dsh = HangingDsh(tmp_path, profiles=40)
    async with open_window(provider, "harness", environ=dsh.env) as window:
        await until(dsh.runs)
        for _ in range(10):
            window.page.reload()
            await settle()
        await provider.set_timing(True)
        assert len(dsh.alive()) == 2
    await until(lambda: not dsh.alive())
    assert len(dsh.runs()) == 1
