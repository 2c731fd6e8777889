"""The data folder, and the only two destinations that a process can have."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr


class Endpoints(NamedTuple):
    issuer: str
    api: str


OFFICIAL = Endpoints("https://auth.openai.com", "https://api.openai.com/v1")
#: OpenAI documents no address for the page that disconnects an app, so messages name its menu path.
CHATGPT_URL = "https://chatgpt.com/"

#: The client ID with which OpenAI is asked for a new registration.
UNREGISTERED_CLIENT = "dynamic_agent_client"


class Home(NamedTuple):
    root: Path
    sandbox_url: str | None = None
    #: Where a new data folder keeps its key. Once a key exists, the saved choice wins.
    secret_store: str = "keyring"

    @classmethod
    def from_environment(cls, environ: Mapping[str, str] = os.environ) -> "Home":
        root = Path(os.path.expanduser(environ.get("SIWC_HOME") or _platform_folder())).absolute()  # noqa: PTH111
        return cls(root, _sandbox_url(environ), _secret_store(environ))

    @property
    def endpoints(self) -> Endpoints:
        return Endpoints(self.sandbox_url, f"{self.sandbox_url}/v1") if self.sandbox_url else OFFICIAL

    @property
    def settings_file(self) -> Path:
        return self.root / "settings.json"

    @property
    def accounts_file(self) -> Path:
        return self.accounts_folder / "accounts.json"

    @property
    def timing_folder(self) -> Path:
        return self.root / "timing"

    @property
    def running_folder(self) -> Path:
        return self.accounts_folder / "running"

    @property
    def sessions_folder(self) -> Path:
        return self.accounts_folder / "sessions"

    @property
    def tasks_file(self) -> Path:
        return self.accounts_folder / "usage" / "tasks.sqlite"

    @property
    def cache_steps_file(self) -> Path:
        return self.accounts_folder / "cache-steps.json"

    @property
    def orders_file(self) -> Path:
        return self.accounts_folder / "orders.json"

    @property
    def routes_file(self) -> Path:
        return self.accounts_folder / "routes.json"

    @property
    def usage_file(self) -> Path:
        return self.accounts_folder / "usage" / "usage.sqlite"

    @property
    def accounts_folder(self) -> Path:
        """Accounts, keys, catalogs and usage. A sandbox has its own, so it never sees a real token."""
        return self.root / "sandbox" if self.sandbox_url else self.root


def _platform_folder() -> str:
    import platformdirs

    return platformdirs.user_data_dir("siwc-desktop", appauthor=False)


def _sandbox_url(environ: Mapping[str, str]) -> str | None:
    url = environ.get("SIWC_SANDBOX_URL")
    if not url:
        return None
    match = re.fullmatch(r"(http://127\.0\.0\.1:([1-9][0-9]{0,4}))/?", url)
    if not match or int(match[2]) > 65535:
        raise SiwcError(
            Code.ENVIRONMENT_INVALID, tr("SIWC_SANDBOX_URL must have the form http://127.0.0.1:PORT.")
        )
    return match[1]


def _secret_store(environ: Mapping[str, str]) -> str:
    kind = environ.get("SIWC_SECRET_STORE") or "keyring"
    if kind not in ("keyring", "file"):
        raise SiwcError(Code.ENVIRONMENT_INVALID, tr("SIWC_SECRET_STORE must be keyring or file."))
    return kind
