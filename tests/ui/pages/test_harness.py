from msgspec.structs import replace

from siwc_desktop.dsh.contract import OUR_BACKEND, PLUGIN_PACKAGE, PROVIDER_ID
from siwc_desktop.dsh.host.manifest import create_profile
from siwc_desktop.dsh.host.packages import add_package, installed
from siwc_desktop.dsh.plugin.launcher import current_launcher, plugin_package
from siwc_desktop.dsh.plugin.state import plugin_status
from siwc_desktop.dsh.states import PluginState
from tests.support.dsh import DesktopApp, HangingDsh, write_program
from tests.support.waiting import until
from tests.support.window import click, dialog, find, open_window, sees, settle, text_of


async def test_install_and_uninstall_after_seeing_the_change(provider, dsh_home):
    profile = dsh_home.profile("web")
    async with open_window(provider, "harness", environ=dsh_home.env) as window:
        assert "Looking for DSH…" in text_of(window)
        await click(window, "Install…")
        assert str(profile.manifest_path) in text_of(await dialog(window))
        await click(window, "Cancel")
        assert dsh_home.snapshot() == {}

        await click(window, "Install…")
        await click(await dialog(window), "Install")
        await sees(window, "Uninstall…")
        assert find(window, "Go to Compaction") is None
        assert plugin_status(provider.home, profile).state is PluginState.INSTALLED

        await click(window, "Uninstall…")
        await click(await dialog(window), "Uninstall")
        await sees(window, "Not installed")
        assert installed(profile, PLUGIN_PACKAGE) is None


async def test_a_moved_app_and_a_rival_are_each_fixed_in_one_click(provider, dsh_home):
    home, profile = provider.home, dsh_home.profile("sdk")
    add_package(
        home.root, profile, plugin_package(replace(current_launcher(home), command=("/<b>old/siwc",)))
    )
    async with open_window(provider, "harness", environ=dsh_home.env) as window:
        await sees(window, "/<b>old/siwc, which no longer exists")
        assert current_launcher(home).command[0] in text_of(window)
        await click(window, "Update")
        await sees(window, "Installed")
        assert plugin_status(home, profile).launcher == current_launcher(home)

        dsh_home.add_bundle(
            "sdk", "rival", "- insert: [{name: rival}]", f"registerAdapter(['{PROVIDER_ID}'])"
        )
        await click(window, "Refresh")
        await click(window, "Switch it off")
        await sees(window, "Installed")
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
            assert find(window, "Install…") is None
        await click(window, "Try again")
        await until(lambda: find(window, "Install…"))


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


async def test_a_failed_install_is_shown_and_can_be_retried(provider, dsh_home):
    profile = dsh_home.profile("sdk")
    create_profile(profile)
    profile.shared_modules.write_text("a file in the folder's place")
    async with open_window(provider, "harness", environ=dsh_home.env) as window:
        await click(window, "Install…")
        await click(await dialog(window), "Install")
        await sees(window, "STORE_UNWRITABLE")
        profile.shared_modules.unlink()
        await click(window, "Try again")
        await click(await dialog(window), "Install")
        await sees(window, "The plugin is installed in profile sdk.")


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
