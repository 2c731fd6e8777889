"""The names and limits that DSH, the plugin and this package must agree on."""

import hashlib
import re
from collections.abc import Iterable

import msgspec

from siwc_desktop import RESOURCES
from siwc_desktop.base.i18n import listed, tr


class Limit(msgspec.Struct, frozen=True):
    default: int
    maximum: int


class Contract(msgspec.Struct, frozen=True, rename="camel"):
    protocol: int
    route: str
    oldest_dsh: str
    #: The one DSH version on which the bundle's backend differs from DSH's own.
    compaction_dsh: str
    #: The plugin's optional parts, each a module of that name.
    parts: tuple[str, ...]
    summary_limits: dict[str, Limit]
    max_line_bytes: int
    handshake_timeout_ms: int
    #: Variables that make glibc give a finished request's memory back. Other systems ignore them.
    allocator: dict[str, str]
    #: In the data folder: the app's language, for the errors that the plugin words itself.
    language_file: str
    #: Variables that come with a call from DSH's page, for the window and for a first sign-in.
    desktop_environment: tuple[str, ...]
    #: The only variables that the bridge inherits.
    environment: tuple[str, ...]


CONTRACT = msgspec.json.decode((RESOURCES / "dsh-plugin" / "contract.json").read_bytes(), type=Contract)


#: DSH records both in its profiles and sessions, so they must not change.
PROVIDER_ID = CONTRACT.route
PLUGIN_PACKAGE = "siwc-desktop-dsh"

#: A layer of patches: the user's own in a profile or the home, or a bundle's.
PATCH = "cordis.patch.yml"


#: The backend subclasses DSH's engine, so it holds for this one version.
PINNED_DSH = CONTRACT.compaction_dsh

STOCK_BACKEND = "@deepseek-ai/dsh-compaction-basic"
OUR_BACKEND = f"{PLUGIN_PACKAGE}/compaction"
PRESET_MODULE = "@deepseek-ai/dsh-agent-preset"
PRESET_REGISTRY = "@deepseek-ai/dsh-agent-preset-registry"

#: Stands for a preset's id where the backend is a row of the profile itself, as in `sdk`.
TOP_LEVEL = "(profile)"
#: A patch cannot rename a top-level row, so ours is inserted beside it under this id.
OUR_ROW_ID = "compaction-siwc"

#: The backend's own settings, which sit beside `basic`.
SUMMARY_LIMITS = CONTRACT.summary_limits


def spell_presets(presets: Iterable[str]) -> str:
    return listed(tr("the whole profile") if name == TOP_LEVEL else name for name in presets)


def bundle_package(profile: str) -> str:
    """One package name per profile, as the shared folder holds every profile's bundle."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,40}", profile):
        profile = "_" + hashlib.sha256(profile.encode(errors="replace")).hexdigest()[:12]
    return f"siwc-compaction-{profile}"


def default_model_package(profile: str) -> str:
    return bundle_package(profile).replace("compaction", "default-model", 1)


def search_package(profile: str) -> str:
    return bundle_package(profile).replace("compaction", "search", 1)
