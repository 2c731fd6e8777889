"""A temporary home for the real DSH, cut off from the network and from the user's own set-up."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from siwc_desktop.dsh.host import find_dsh
from siwc_desktop.dsh.launcher import current_launcher, plugin_package
from siwc_desktop.dsh.packages import add_package

TOOLS = Path(sys.executable).parent
NOWHERE = "http://127.0.0.1:9"

#: Every row that would call DeepSeek.
ONLINE_ROWS = (
    "session-telemetry-otel",
    "desktop-product-telemetry",
    "product-analytics",
    "deepseek-account",
    "account-controller",
    "ui-settings-account",
    "llm-deepseek",
    "llm-deepseek-account",
    "llm-pi-ai",
    "session-log-deepseek",
    "plugin-package-inventory-deepseek",
    "web-search-deepseek",
    "web-deepseek-api",
    "web-fetch-http",
    "ui-plugin-manager",
)


def runtime():
    """The executable behind the `dsh` script, which spares each run the start of a Python."""
    from deepseek_harness_runtime import bundled_runtime_path

    return Path(bundled_runtime_path())


class DshHome:
    """Without `pnpm`, installs take the shared-folder route, which is the quicker one."""

    def __init__(self, folder, pnpm=False):
        self.path = folder / "dsh home 主页"
        self.user = folder / "user"
        self.project = folder / "project"
        self.offline_patch = folder / "offline.yml"
        self.command = runtime()
        for each in (self.path, self.user, self.project):
            each.mkdir(parents=True, exist_ok=True)
        self.offline_patch.write_text(json.dumps([{"id": row, "disabled": True} for row in ONLINE_ROWS]))
        #: What differs from os.environ, for any process that runs DSH or looks for it.
        self.variables = {
            "DSH_HOME": str(self.path),
            "SIWC_DSH": str(self.command),
            "HOME": str(self.user),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": NOWHERE,
            "npm_config_registry": NOWHERE,
            "pnpm_config_registry": NOWHERE,
            "pnpm_config_update_notifier": "false",
            "pnpm_config_store_dir": str(self.user / "pnpm-store"),
        }
        self.use_pnpm(pnpm)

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
        return add_package(home.root, self.profile(profile), plugin_package(current_launcher(home)))

    def manifest(self, profile):
        return json.loads((self.path / "profiles" / profile / "package.json").read_bytes())

    def dump(self, profile):
        """DSH's own account of the composed profile. It creates a missing one."""
        finished = self.find().cli.run("--profile", profile, "--dump-config")
        assert finished.code == 0, finished.stderr
        return finished


@pytest.fixture
def dsh_home(tmp_path):
    return DshHome(tmp_path)
