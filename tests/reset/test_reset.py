"""`siwc reset`, run in this process, on the real DSH and a real keyring."""

import asyncio
import re
import shutil
import sys
from contextlib import aclosing
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import siwc_desktop
from siwc_desktop.base.autostart import Autostart
from siwc_desktop.cli.main import siwc as siwc_command
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.contract import CONTRACT, PATCH, PLUGIN_PACKAGE, PROVIDER_ID
from siwc_desktop.dsh.host.archives import Archives, Package
from siwc_desktop.dsh.host.manifest_edits import set_listed
from siwc_desktop.dsh.host.packages import installed
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.changes import carry_out, plan_install
from siwc_desktop.reset import inventory
from siwc_desktop.reset.flow import Reset
from siwc_desktop.simulator import approve, faults
from tests.support.accounts import expire_tokens_blocking, sign_in_blocking
from tests.support.autostart import *  # noqa: F403 (fixtures)
from tests.support.commands import environment
from tests.support.dsh import DesktopApp, link_folder
from tests.support.hosts import MODEL, SdkHost, set_policy

BY_HAND = "Settings > Security and login > Sign in with ChatGPT"


@pytest.fixture
def siwc(home, dsh_home):
    def call(command="reset --yes", *, expect=0, on=home, answer=None):
        variables = environment(on, **dsh_home.variables) | {"SIWC_SANDBOX_URL": on.sandbox_url or ""}
        result = CliRunner().invoke(siwc_command, command, answer, variables, catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result.output

    return call


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def connect(home, dsh_home, name):
    """As an install leaves it, without the time that DSH takes to create the profile."""
    (folder := dsh_home.path / "profiles" / name).mkdir(parents=True, exist_ok=True)
    (folder / "package.json").write_text('{"dsh": {"profile": {"bundles": []}}}')
    dsh_home.install(home, name)
    return dsh_home.profile(name)


def test_after_a_day_of_use_nothing_is_left(siwc, home, dsh_home, simulator):
    """This fails when the app writes a file that reset/inventory.py does not name."""
    sign_in_blocking(home)
    sign_in_blocking(home, partial(approve, account="pro"), new=True)
    set_policy(home, timing=True)
    profile = dsh_home.profile("sdk")
    carry_out(home, plan_install(home, read_profile(profile)))
    siwc(["dsh", "locate", "--home", str(dsh_home.path)])
    siwc("network set http://127.0.0.1:9 --user me --password-stdin --no-test", answer="secret\n")
    siwc("network set direct --no-test")
    asyncio.run(Provider(home).set_language("zh_CN"))
    (home.root / "bridge.log").write_text("A bug.")
    with SdkHost(dsh_home) as host:
        assert host.session().run("Hello").text
        assert "DSH is running (sdk)" in siwc("reset", answer="n\n", expect=1)
        assert inventory.Contents(home, sandbox_only=False).others == []
    profile.patch_paths[0].write_text(
        f"- id: a\n  config:\n    provider: {PROVIDER_ID}\n    model: {MODEL}\n"
    )
    own_patch = profile.patch_paths[0].read_bytes()

    said = siwc("reset", answer="y\n")
    assert "personal@example.com, work@example.com" in said.partition("Go ahead?")[0]
    assert f"    3      provider: {PROVIDER_ID}\n" in said.partition("Go ahead?")[2]
    assert not home.root.exists(), list(home.root.rglob("*"))
    assert len(simulator.requests("revoke")) == 2
    assert "siwc" not in str(dsh_home.manifest("sdk"))
    assert not list(dsh_home.path.rglob("siwc-*"))
    assert profile.patch_paths[0].read_bytes() == own_patch
    assert "nothing to remove" in siwc()
    assert not home.root.exists()


def test_every_name_that_the_source_puts_in_the_data_folder_is_known():
    written = re.compile(r'(?:home\.root|self\.root|data_folder|accounts_folder) / ("[^"]+"|[\w.]+)')
    sources = Path(siwc_desktop.__file__).parent.rglob("*.py")
    found = {name for path in sources for name in written.findall(path.read_text("utf-8"))}
    constants = {"CONTRACT.language_file": CONTRACT.language_file}
    names = {constants.get(name, name.strip('"')) for name in found}
    assert {"settings.json", "usage", "window.log"} < names
    assert [
        name for name in names if not any(re.fullmatch(each, name) for each in inventory._EVERYTHING)
    ] == []


@pytest.mark.skipif(sys.platform == "win32", reason="Wine has no links")
def test_only_our_files_go_from_a_linked_folder_that_the_user_shares(siwc, home, tmp_path):
    sign_in_blocking(home)
    own = ["notes.txt", "keys/ca.key", "dsh/mine.yml", "sandbox/keys/id.key", "catalogs/2024.json"]
    elsewhere = tmp_path / "elsewhere" / "timing.lock"
    for path in (*(home.root / name for name in own), elsewhere, home.root / "settings.json"):
        path.parent.mkdir(exist_ok=True)
        path.write_text('{"editor": "mine"}')
    link_folder(home.root / "timing", elsewhere.parent)
    link_folder(link := tmp_path / "link", home.root)
    (home.root / "sandbox" / ".accounts.json.0123456789ab.tmp").touch()

    # Neither the user's own settings.json nor a key behind a link lets the revocation be sent.
    assert "FILE_STORE_UNSAFE" in siwc(on=home._replace(root=link), expect=1)
    assert "SETTINGS_INVALID" in siwc(expect=1)
    (home.root / "settings.json").rename(home.root / "window.json")
    siwc("logout")
    assert "notes.txt" in siwc(on=home._replace(root=link)).partition("This stays:")[2]
    left = [path.relative_to(home.root).as_posix() for path in home.root.rglob("*") if path.is_file()]
    assert sorted(left) == sorted([*own, "window.json"])
    assert elsewhere.exists()
    assert link.is_symlink()


def test_the_keyring_entry_goes_only_with_the_folder_that_made_it(siwc, home, secret_service, tmp_path):
    home = home._replace(secret_store="keyring")
    sign_in_blocking(home)
    copy = home._replace(root=Path(shutil.copytree(home.root, tmp_path / "copy")))
    assert "also signs out the original" in siwc(on=copy)
    assert (copy.root.exists(), len(secret_service.keys())) == (False, 1)

    siwc(on=home)
    assert secret_service.keys() == {}

    sign_in_blocking(home)
    secret_service.lock()
    before = contents(home.root)
    assert siwc(on=home, expect=1).startswith("KEYRING_LOCKED")
    assert contents(home.root) == before


def test_a_sandboxs_reset_leaves_the_real_accounts_settings_and_dsh(siwc, home, dsh_home):
    real = Home(home.root)
    profile = connect(real, dsh_home, "mine")
    set_policy(real, timing=True)
    (home.root / "accounts.json").write_text('{"version": 1}')
    before = contents(home.root)
    sign_in_blocking(home)
    assert "Everything outside the sandbox" in siwc()
    assert contents(home.root) == before
    assert installed(profile, PLUGIN_PACKAGE)

    sign_in_blocking(home)
    siwc(on=real)
    assert (home.root.exists(), installed(profile, PLUGIN_PACKAGE)) == (False, None)


def test_another_data_folders_plugin_stays_and_another_dsh_homes_goes(siwc, home, dsh_home, tmp_path):
    theirs = connect(home._replace(root=tmp_path / "other"), dsh_home, "theirs")
    (dsh_home.path / "profiles" / "damaged").mkdir()
    (dsh_home.path / "profiles" / "damaged" / "package.json").write_text("{")
    second = type(dsh_home)(tmp_path / "second")
    ours = connect(home, second, "ours")
    siwc(["dsh", "locate", "--home", str(second.path)])
    before = dsh_home.snapshot()
    assert f"theirs: {tmp_path / 'other'}" in siwc()
    assert (dsh_home.snapshot(), installed(ours, PLUGIN_PACKAGE)) == (before, None)
    assert installed(theirs, PLUGIN_PACKAGE)


def test_a_plugin_whose_data_folder_cannot_be_read_is_not_taken_for_ours(siwc, home, dsh_home, tmp_path):
    theirs = connect(home._replace(root=tmp_path / "other"), dsh_home, "theirs")
    (patch := installed(theirs, PLUGIN_PACKAGE).folder / PATCH).unlink()
    patch.mkdir()
    before = dsh_home.snapshot()
    assert "FILE_UNREADABLE" in siwc(expect=1)
    assert dsh_home.snapshot() == before


def test_nothing_changes_while_a_profile_cannot_be_disconnected(siwc, home, dsh_home, simulator):
    sign_in_blocking(home)
    connect(home, dsh_home, "mine")
    app = DesktopApp(dsh_home)
    shutil.copytree(dsh_home.path / "profiles" / "mine", dsh_home.path / "profiles" / "desktop")
    set_listed(dsh_home.profile("desktop"), PLUGIN_PACKAGE, True)
    before = contents(home.root), dsh_home.snapshot()
    with app.running():
        said = siwc(expect=1)
    assert said.startswith("DESKTOP_RUNNING: Profile desktop")
    assert ((contents(home.root), dsh_home.snapshot()), simulator.requests("revoke")) == (before, [])


def test_a_second_run_still_reports_an_unconfirmed_revocation(siwc, home, simulator, monkeypatch):
    sign_in_blocking(home)
    simulator.fail("revoke", faults.oauth_error("no"))
    unlink = Path.unlink

    def killed_at_the_last_file(path, **options):
        if path.name == "accounts.json":
            raise SystemExit(9)
        unlink(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", killed_at_the_last_file)
        siwc(expect=9)
    said = siwc(expect=1)
    assert "did not confirm the revocation for personal@example.com" in said
    assert BY_HAND in said
    assert not home.root.exists()


@pytest.mark.parametrize(("name", "revoked"), [("settings.json", 1), ("sandbox/accounts.json", 0)])
def test_a_damaged_file_does_not_keep_the_user_from_leaving(siwc, home, simulator, name, revoked):
    sign_in_blocking(home)
    (home.root / name).write_text('{"version": 1, ')
    said = siwc(expect=1 - revoked)
    assert "cannot be understood" in said
    assert (len(simulator.requests("revoke")), BY_HAND in said) == (revoked, not revoked)
    assert not home.root.exists()


def test_another_programs_settings_are_not_taken_for_damaged_ones_of_ours(siwc, home):
    home.root.mkdir()
    (path := home.root / "settings.json").write_text('// Mine\n{"editor": "mine"}')
    assert "nothing to remove" in siwc()
    path.write_text('{"version": 1, ')
    siwc()
    assert not home.root.exists()


def test_a_newer_versions_accounts_are_left_for_that_version_to_revoke(siwc, home):
    home.accounts_folder.mkdir(parents=True)
    (path := home.accounts_folder / "accounts.json").write_text('{"version": 99}')
    assert "Update SIWC Desktop" in siwc(expect=1)
    assert path.exists()


def test_an_account_that_signs_in_meanwhile_is_not_lost(siwc, home, monkeypatch):
    revoke = Reset.revoke

    async def then_sign_in(reset, plan):
        await revoke(reset, plan)
        await asyncio.to_thread(sign_in_blocking, home)

    async def works():
        async with aclosing(Provider(home)) as provider:
            return await provider._parts.sessions.peek()

    sign_in_blocking(home)
    monkeypatch.setattr(Reset, "revoke", then_sign_in)
    assert "PLAN_OUTDATED" in siwc(expect=1)
    assert asyncio.run(works())


def test_a_key_from_version_0_1_0_is_ours_and_later_copies_are_told_apart(
    siwc, home, secret_service, tmp_path
):
    def as_released():
        sign_in_blocking(home)
        Provider(home)._parts.accounts.update_blocking(lambda stored: replace(stored, key_owner=None))

    home = home._replace(secret_store="keyring")
    as_released()
    assert "copied or moved" not in siwc(on=home)
    assert secret_service.keys() == {}

    as_released()
    expire_tokens_blocking(home)
    siwc(on=home._replace(root=Path(shutil.copytree(home.root, tmp_path / "copy"))))
    assert len(secret_service.keys()) == 1


@pytest.mark.parametrize("text", ['{"version": 2, "editor": "mine"}', '// Mine\n{"editor": "mine"}'])
def test_another_programs_files_stay_beside_ours(siwc, home, text):
    home.root.mkdir()
    (home.root / "bridge.log").touch()
    theirs = [home.root / name for name in ("accounts.json", "settings.json", "window.json")]
    for path in theirs:
        path.write_text(text)
    siwc(on=Home(home.root))
    assert sorted(home.root.iterdir()) == theirs


def test_a_copied_profile_keeps_no_default_model_of_ours(siwc, home, dsh_home):
    carry_out(home, plan_install(home, read_profile(dsh_home.profile("web")), model=MODEL))
    shutil.copytree(dsh_home.path / "profiles" / "web", dsh_home.path / "profiles" / "mine", symlinks=True)
    dsh_home.add_bundle("mine", "siwc-search-theirs", "[]")
    siwc()
    assert re.findall(r"siwc-[\w-]+", str(dsh_home.manifest("mine"))) == ["siwc-search-theirs"]
    assert {path.name for path in dsh_home.path.rglob("siwc-*")} == {"siwc-search-theirs"}


def test_an_install_in_a_dsh_home_that_cannot_be_found_is_named(siwc, home, dsh_home, tmp_path):
    Archives(home.root, dsh_home.path).keep(Package(PLUGIN_PACKAGE, {}))
    assert "another DSH home" not in siwc("reset", answer="n\n", expect=1)
    Archives(home.root, tmp_path / "second").keep(Package(PLUGIN_PACKAGE, {}))
    assert "another DSH home" in siwc("reset", answer="n\n", expect=1)


def test_a_real_sign_in_during_a_sandboxs_reset_is_not_lost(siwc, home, monkeypatch):
    async def real_sign_in(reset, plan):
        await Provider(Home(home.root)).acknowledge_plan_notice()

    set_policy(home, timing=True)
    monkeypatch.setattr(Reset, "revoke", real_sign_in)
    assert "PLAN_OUTDATED" in siwc(expect=1)
    assert (home.root / "accounts.json").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="tests/windows has the registry's tests")
def test_only_this_folder_stops_starting_at_login(siwc, home, tmp_path, login_entries):
    ours, other = Autostart(home.root), Autostart(tmp_path / "other")
    for each in (ours, other):
        each.turn_on([sys.executable])
    assert "nothing to remove" in siwc()  # That was the sandbox.
    assert ours.is_on()
    assert ours.location in siwc(on=Home(home.root))
    assert login_entries() == [Path(other.location)]
