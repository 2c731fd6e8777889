"""A temporary home for the real DSH, cut off from the network and from the user's own set-up."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from unittest import mock

import psutil
import pytest

from siwc_desktop.diagnostics.selftest.offline import ONLINE_ROWS
from siwc_desktop.dsh.host.manifest_edits import create_profile, set_listed
from siwc_desktop.dsh.host.packages import add_package
from siwc_desktop.dsh.host.profiles import find_dsh
from siwc_desktop.dsh.plugin.launcher import current_launcher, plugin_package
from tests.support.unpacked_dsh import packaged_runtime, unpacked_runtime

TOOLS = Path(sys.executable).parent
NOWHERE = "http://127.0.0.1:9"


def runtime():
    """Benchmarks and other scripts get the single file. So does Windows, where no script can `exec`."""
    under_test = "PYTEST_VERSION" in os.environ
    return unpacked_runtime() if under_test and sys.platform != "win32" else packaged_runtime()


class DshHome:
    """Without `pnpm`, installs use the shared folder, which is quicker."""

    def __init__(self, folder, pnpm=False, *, packaged=False):
        self.path = folder / "dsh home 主页"
        self.user = folder / "user"
        self.project = folder / "project"
        self.offline_patch = folder / "offline.yml"
        self.command = packaged_runtime() if packaged else runtime()
        for each in (self.path, self.user, self.project):
            each.mkdir(parents=True, exist_ok=True)
        self.switch_off()
        #: What differs from os.environ, for any process that runs DSH or looks for it.
        self.variables = {
            "DSH_HOME": str(self.path),
            "SIWC_DSH": str(self.command),
            "HOME": str(self.user),
            "USERPROFILE": str(self.user),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": NOWHERE,
            "npm_config_registry": NOWHERE,
            "pnpm_config_registry": NOWHERE,
            "pnpm_config_update_notifier": "false",
            "pnpm_config_store_dir": str(self.user / "pnpm-store"),
        }
        self.use_pnpm(pnpm)

    def switch_off(self, *rows):
        """Hosts that start from now on lack these rows, besides those that would go online."""
        patch = [{"id": row, "disabled": True} for row in (*ONLINE_ROWS, *rows)]
        self.offline_patch.write_text(json.dumps(patch))

    def use_pnpm(self, wanted):
        folders = os.environ["PATH"].split(os.pathsep)
        if not wanted:
            folders = [folder for folder in folders if not shutil.which("pnpm", path=folder)]
        self.variables["PATH"] = os.pathsep.join([str(TOOLS), *folders] if wanted else folders)

    @property
    def env(self):
        return {**os.environ, **self.variables}

    def activate(self, monkeypatch):
        """Make it the DSH that this process finds."""
        for name, value in self.variables.items():
            monkeypatch.setenv(name, value)

    def find(self):
        return find_dsh(self.env)

    def profile(self, name):
        return self.find().profile(name)

    def install(self, home, profile="sdk"):
        """Install the plugin, recording the data folder `home`."""
        profile = self.profile(profile)
        if not (profile.is_desktop or profile.folder.exists() or profile.cli.pnpm):
            profile.folder.mkdir(parents=True)
            for name, data in _new_profile(profile.name).items():
                (profile.folder / name).write_bytes(data)
        return add_package(home.root, profile, plugin_package(current_launcher(home)))

    def manifest(self, profile):
        return json.loads((self.path / "profiles" / profile / "package.json").read_bytes())

    def snapshot(self):
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}

    def add_bundle(self, profile, name, patch, script=""):
        """Someone else's plugin, listed in a profile that exists."""
        folder = self.path / "profiles" / "node_modules" / name
        folder.mkdir(parents=True)
        manifest = {"name": name, "version": "1.0.0", "type": "module", "main": "index.js"}
        (folder / "package.json").write_text(json.dumps({**manifest, "dsh": {"bundle": {"patch": "p.yml"}}}))
        (folder / "p.yml").write_text(patch)
        (folder / "index.js").write_text(script)
        set_listed(self.profile(profile), name, True)

    def dump(self, profile):
        """DSH's own account of the composed profile. It creates a missing one."""
        finished = self.find().cli.run("--profile", profile, "--dump-config")
        assert finished.code == 0, finished.stderr
        return finished


@cache
def _new_profile(name):
    """The files that DSH creates for a shipped profile. It is asked once."""
    with tempfile.TemporaryDirectory() as folder:
        profile = DshHome(Path(folder)).profile(name)
        create_profile(profile)
        return {path.name: path.read_bytes() for path in profile.folder.iterdir()}


def find_with(variables, platform=sys.platform):
    """Look for DSH with only these variables, and never in the data folder of whoever runs the tests."""
    return find_dsh({"SIWC_HOME": os.environ["SIWC_HOME"], **variables}, platform)


def write_program(path, script):
    """With no script, it is only there to be found."""
    if script and sys.platform == "win32":
        pytest.skip("uses a shell script in place of a program")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


class HangingDsh:
    """A `dsh` that never answers, and that starts a child of its own. Its home has `profiles` profiles."""

    def __init__(self, folder, profiles=1):
        self._log = folder / "started"
        self._log.touch()
        command = write_program(folder / "bin" / "dsh", f'sleep 600 &\necho $$ $! >> "{self._log}"\nwait')
        self.env = {**os.environ, "SIWC_DSH": str(command), "DSH_HOME": str(folder / "dsh")}
        for number in range(profiles):
            profile = folder / "dsh" / "profiles" / f"p{number}"
            profile.mkdir(parents=True)
            (profile / "package.json").write_text("{}")

    def runs(self):
        """The process IDs of each start: its own and its child's."""
        return [tuple(map(int, line.split())) for line in self._log.read_text().splitlines()]

    def alive(self):
        found = []
        for pid in chain(*self.runs()):
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    found.append(pid)
        return found


def link_folder(link, target):
    if sys.platform == "win32":
        import _winapi

        _winapi.CreateJunction(str(target), str(link))
    else:
        link.symlink_to(target)


class DesktopApp:
    """A folder tree of the shape of DSH Desktop on macOS, around the real runtime and pnpm.

    That runtime refuses the name `desktop`, so the command gives it another name for the same folder.
    """

    def __init__(self, dsh_home):
        if sys.platform == "win32":
            pytest.skip("imitates the macOS app, with a link and a shell script")
        self.dsh_home = dsh_home
        self.contents = dsh_home.user / "Applications" / "DeepSeek Harness.app" / "Contents"
        self.alias = dsh_home.user / "alias"
        (self.alias / "profiles").mkdir(parents=True)
        (self.alias / "profiles" / "web").symlink_to(dsh_home.path / "profiles" / "desktop")
        self.command = write_program(
            self.contents / "Resources" / "runtime" / "cli" / "bin" / "dsh",
            f'''[ "$3" = desktop ] || exec "{dsh_home.command}" "$@"
            shift 3
            export DSH_HOME="{self.alias}" PATH="{TOOLS}:$PATH"
            exec "{dsh_home.command}" plugin --profile web "$@"''',
        )
        dsh_home.variables["SIWC_DSH"] = str(self.command)

    def open_once(self):
        (self.dsh_home.path / "profiles" / "desktop").mkdir(parents=True)
        assert self.dsh_home.find().cli.run("plugin", "--profile", "desktop", "version-exemptions").code == 0

    @contextmanager
    def running(self):
        name = self.contents / "MacOS" / "DeepSeek Harness"
        with subprocess.Popen([name], executable=shutil.which("cat"), stdin=subprocess.PIPE):
            yield

    @contextmanager
    def running_its_command(self):
        """As `dsh web` does: the app's program, on a script among its resources."""
        words = [self.contents / "MacOS" / "DeepSeek Harness", "-", self.command]
        with subprocess.Popen(
            words, executable=shutil.which("cat"), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
        ):
            yield


@pytest.fixture
def dsh_home(tmp_path):
    return DshHome(tmp_path)


def own_dsh_hidden():
    """In this process, the DSH that is installed for the tests is then found only through a variable."""
    return mock.patch("siwc_desktop.dsh.host.discovery.own_programs", return_value=Path(__file__).parent)


@pytest.fixture(scope="session", autouse=True)
def _own_dsh_hidden():
    with own_dsh_hidden():
        yield


@pytest.fixture
def without_dsh(tmp_path):
    """An environment in which this process finds no DSH."""
    kept = {name: os.environ[name] for name in ("SIWC_HOME", "SYSTEMROOT") if name in os.environ}
    places = {"HOME": "user", "PATH": "bin", "DSH_HOME": "dsh"}
    return kept | {name: str(tmp_path / folder) for name, folder in places.items()}
