"""Keeps a throwaway DSH home off the network, and away from the user's API keys."""

import json
from collections.abc import Mapping
from pathlib import Path

from siwc_desktop.base.files import write_atomically
from siwc_desktop.dsh.contract import CONTRACT, PATCH

#: Every row that would call DeepSeek or another service. DSH ignores an ID that a profile lacks.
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

#: What a `dsh` command may need to start, besides what the bridge needs. Shims find their Node with these.
_START_VARIABLES = (
    *("COMSPEC", "PATHEXT", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "HOMEDRIVE", "HOMEPATH"),
    *(
        "XDG_CACHE_HOME",
        "XDG_DATA_HOME",
        "XDG_STATE_HOME",
        "LD_LIBRARY_PATH",
        "NIX_LD",
        "NIX_LD_LIBRARY_PATH",
    ),
    *("ASDF_DIR", "ASDF_DATA_DIR", "ASDF_NODEJS_VERSION", "MISE_CONFIG_DIR", "MISE_DATA_DIR"),
    *("MISE_NODE_VERSION", "FNM_DIR", "NVM_DIR", "NVM_HOME", "NVM_SYMLINK", "PNPM_HOME", "VOLTA_HOME"),
    "PKG_NATIVE_CACHE_PATH",
)


def offline_environment(inherited: Mapping[str, str], dsh_home: Path, simulator_url: str) -> dict[str, str]:
    allowed = {*CONTRACT.environment, *_START_VARIABLES}
    kept = {
        name: value
        for name, value in inherited.items()
        if name in allowed and not name.upper().endswith("_PROXY")
    }
    # A later DSH may have rows that are not listed above. The simulator refuses what they send.
    addresses = ("DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL", "HTTP_PROXY", "HTTPS_PROXY")
    return {
        **kept,
        **dict.fromkeys(addresses, simulator_url),
        "NO_PROXY": "127.0.0.1",
        "DSH_HOME": str(dsh_home),
        "DSH_TELEMETRY_DISABLED": "1",
    }


def write_offline_patch(dsh_home: Path, *more_rows: object) -> None:
    """The home's own patch applies to every profile, whoever starts it."""
    rows = [*({"id": row, "disabled": True} for row in ONLINE_ROWS), *more_rows]
    write_atomically(dsh_home / PATCH, json.dumps(rows, indent=2).encode() + b"\n")
