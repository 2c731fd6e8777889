"""Tests of the built Linux download. `packaging/check` runs them; the suite does not."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from PySide6.QtGui import QImageReader

from siwc_desktop import __version__
from siwc_desktop.simulator import Simulator, approve
from siwc_desktop.ui.pages.registry import PAGES
from tests.packaging.journey import InstalledApp
from tests.support.dsh import write_program
from tests.support.waiting import until_blocking

ROOT = Path(__file__).parents[2]

#: A plugin that shows what DSH itself took from the project.
WITNESS = """
import { writeFileSync } from 'node:fs';
export const apply = () => writeFileSync(new URL('seen', import.meta.url), process.env.SIWC_SANDBOX_URL);
"""


def output(*command, **options):
    return subprocess.check_output(command, encoding="utf-8", timeout=120, **options).strip()


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("应用 $my apps")
    [archive] = ROOT.glob(f"dist/siwc-desktop-{__version__}-linux-*.tar.gz")
    output("tar", "-xzf", archive, "-C", folder)
    return folder / "siwc-desktop"


@pytest.fixture
def app(unpacked, home, dsh_home):
    return InstalledApp(unpacked, home, dsh_home, QT_QPA_PLATFORM="xcb")


def window_of(process):
    return output("xdotool", "search", "--sync", "--onlyvisible", "--pid", str(process.pid)).split()[0]


def recorder(path, then=""):
    """A program that saves its environment beside itself, and its first argument."""
    return write_program(path, f'env > "$0.env"; echo "$1" > "$0.tmp"; mv "$0.tmp" "$0.argument"; {then}')


def assert_nothing_leaked(program, unpacked):
    variables = Path(f"{program}.env").read_text().splitlines()
    assert "LD_LIBRARY_PATH=/the/users/own" in variables
    assert [each for each in variables if str(unpacked) in each or each.startswith("_PYI")] == []


@pytest.mark.parametrize("page", PAGES)
def test_each_page_opens_on_a_real_display(app, page):
    with app.demo("--page", page) as process:
        assert output("xdotool", "getwindowname", window_of(process)) == "SIWC Desktop"
        libraries = {each.path for each in psutil.Process(process.pid).memory_maps()}
        assert str(app.programs / "_internal" / "libxcb-cursor.so.0") in libraries
        assert [
            path for path in libraries if path.startswith((sys.prefix, sys.base_prefix + "/lib/python"))
        ] == []


def test_the_keyring_and_a_dsh_session_work_whatever_a_project_sets(
    secret_service, unpacked, home, dsh_home, simulator
):
    app = InstalledApp(unpacked, home._replace(secret_store="keyring"), dsh_home)
    app.set_up()
    assert len(secret_service.keys()) == 1
    stored = b"".join(path.read_bytes() for path in home.root.rglob("*") if path.is_file())
    assert simulator.issued_tokens
    assert [token for token in simulator.issued_tokens if token.encode() in stored] == []

    with Simulator() as other, pytest.MonkeyPatch.context() as patch:
        planted = {
            "SIWC_HOME": dsh_home.project / "data",
            "SIWC_SANDBOX_URL": other.url,
            "SIWC_SECRET_STORE": "file",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "SSLKEYLOGFILE": dsh_home.project / "keys.log",
            "OPENSSL_CONF": dsh_home.project / "openssl.cnf",
            "_PYI_APPLICATION_HOME_DIR": dsh_home.project,
        }
        # DSH takes from .env only what its own environment leaves unset.
        for name in planted:
            patch.delenv(name, raising=False)
        (dsh_home.project / ".env").write_text(
            "".join(f"{name}={value}\n" for name, value in planted.items())
        )
        witness = dsh_home.user / "witness.mjs"
        witness.write_text(WITNESS)
        command, variables, libraries = app.serve_a_session(
            simulator, [{"insert": [{"name": witness.as_uri()}]}]
        )
        assert other.requests("responses") == []
    assert (dsh_home.user / "seen").read_text() == planted["SIWC_SANDBOX_URL"]
    assert command == [str(unpacked / "siwc"), "bridge"]
    assert [name for name, value in planted.items() if variables.get(name) == str(value)] == []
    assert [path.name for path in dsh_home.project.iterdir()] == [".env"]
    assert [path for path in libraries if "Qt" in path] == []

    app.siwc("logout")
    assert [account["status"] for account in app.json("accounts")] == ["signed-out"]


def test_dsh_and_the_browser_get_the_users_own_environment(app, unpacked, tmp_path):
    dsh = recorder(tmp_path / "dsh", f'exec "{app.dsh_home.command}" "$@"')
    browser = recorder(tmp_path / "browser")
    app.env |= {"LD_LIBRARY_PATH": "/the/users/own", "SIWC_DSH": str(dsh), "BROWSER": str(browser)}
    app.siwc("dsh", "status")
    assert_nothing_leaked(dsh, unpacked)
    with app.started("siwc", "login"):
        until_blocking(browser.with_suffix(".argument").exists)
        approve(browser.with_suffix(".argument").read_text().strip())
    assert_nothing_leaked(browser, unpacked)


def test_the_window_gives_its_browser_the_users_own_environment(app, unpacked, home, tmp_path):
    opener = recorder(tmp_path / "bin" / "xdg-open")
    variables = {"LD_LIBRARY_PATH": "/the/users/own", "PATH": f"{opener.parent}:{app.env['PATH']}"}
    with app.started("siwc-desktop", "--page", "account", **variables) as process:
        until_blocking((home.accounts_folder / "window.address").exists)  # Written after first paint.
        # Past the menu and the sidebar, to Continue with ChatGPT.
        keys = ["key", "--delay", "300", "Tab", "Tab", "Tab", "Return"]
        output("xdotool", "windowfocus", "--sync", window_of(process), *keys)
        until_blocking(opener.with_suffix(".argument").exists)
        approve(opener.with_suffix(".argument").read_text().strip())
        until_blocking(lambda: app.json("accounts"))
        process.terminate()
    assert_nothing_leaked(opener, unpacked)


def test_a_moved_app_is_noticed_and_repaired(app, unpacked, tmp_path, simulator):
    app.programs = shutil.copytree(unpacked, tmp_path / "old place", symlinks=True, copy_function=os.link)
    app.sign_in()
    app.siwc("dsh", "install", "--profile", "sdk", "--yes")
    app.programs = app.programs.rename(tmp_path / "new place")
    assert app.json("dsh", "status")["profiles"][0]["stale"] == ["command-missing"]
    app.siwc("dsh", "install", "--profile", "sdk", "--yes")
    assert app.serve_a_session(simulator)[0][0] == str(app.programs / "siwc")


def test_integrating_adds_a_valid_menu_entry_and_completions_and_removing_undoes_it(unpacked, tmp_path):
    env = {"HOME": str(tmp_path), "PATH": f"{tmp_path}/.local/bin:{os.defpath}", "LANG": "C.UTF-8"}
    share = tmp_path / ".local" / "share"
    output(unpacked / "integrate", env=env)
    assert output("desktop-file-validate", share / "applications" / "siwc-desktop.desktop") == ""
    output("appstreamcli", "validate", "--no-net", *share.glob("metainfo/*"))
    assert output("siwc", "--version", env=env) == f"siwc {__version__}"
    script = share / "fish" / "vendor_completions.d" / "siwc.fish"
    offered = output("fish", "--no-config", "-c", f"source {script}; complete -C 'siwc dsh un'", env=env)
    assert offered.split()[0] == "uninstall"
    # Outside the line editor, _describe only has to show what it was given.
    zsh = f"compdef() {{}}; _describe() {{ print ${{(P)3}} }}; source {share}/zsh/site-functions/_siwc"
    offered = output("zsh", "-fc", f"{zsh}; words=(siwc dsh un); CURRENT=3; _siwc_completion", env=env)
    assert offered.startswith("uninstall")

    output(unpacked / "integrate", "--remove", env=env)
    assert list((tmp_path / ".local").rglob("*siwc*")) == []


def test_the_licences_are_included(unpacked):
    licences = {
        path.name.lower(): path.read_text() for path in (unpacked / "_internal" / "licenses").iterdir()
    }
    for name in ("siwc-desktop", "python-3", "httpx", "cryptography", "keyring", "libssl", "libxcb-cursor0"):
        assert any(file.startswith(name) for file in licences), name
    assert "GNU LESSER GENERAL" in next(text for file, text in licences.items() if file.startswith("pyside6"))
    assert list(unpacked.rglob("*readline*")) == []


def test_the_other_systems_icons_and_installer_can_be_made(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    import distribute
    import icons

    for path, largest in (
        (icons.write_ico(tmp_path / "a.ico"), 256),
        (icons.write_icns(tmp_path / "a.icns"), 1024),
    ):
        reader = QImageReader(str(path))
        images = [reader.read() for index in range(reader.imageCount()) if reader.jumpToImage(index)]
        assert max(image.width() for image in images) == largest
        assert all(image.pixelColor(image.rect().center()).alpha() == 255 for image in images)
    write_program(tmp_path / "app" / "siwc.exe", "")
    assert distribute.windows_installer(tmp_path / "siwc", tmp_path / "app").read_bytes().startswith(b"MZ")
