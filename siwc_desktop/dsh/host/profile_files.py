"""A profile's files, each read once. A status and a plan are worked out from one such snapshot.

It does not follow later changes, so whatever writes to a profile takes a new one.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import msgspec

from siwc_desktop.base import yaml
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited
from siwc_desktop.dsh.contract import (
    OUR_BACKEND,
    PLUGIN_PACKAGE,
    bundle_package,
    default_model_package,
    search_package,
)
from siwc_desktop.dsh.host.config_rows import descendants
from siwc_desktop.dsh.host.manifest import Installed, Manifest, read_manifest
from siwc_desktop.dsh.host.patch_files import Mention, PatchFile, read_patch_file
from siwc_desktop.dsh.host.profiles import Profile, profile_names

_BUNDLE_NAME = re.compile(r"siwc-(compaction|default-model|search)-[a-z0-9_-]+")


class _BundleKeys(msgspec.Struct):
    patch: str | list[str]


class _DshKeys(msgspec.Struct):
    bundle: _BundleKeys


class _BundleManifest(msgspec.Struct):
    dsh: _DshKeys


class ProfileFiles:
    """If the manifest cannot be read, whatever needs it raises the reason."""

    def __init__(self, profile: Profile, manifest_at: Callable[[Path], Manifest | SiwcError]) -> None:
        self.profile = profile
        self._manifest_at = manifest_at
        self._manifest = manifest_at(profile.manifest_path)
        self._installed: dict[str, Installed | None] = {}

    @property
    def readable(self) -> bool:
        return isinstance(self._manifest, Manifest)

    @property
    def manifest(self) -> Manifest:
        if isinstance(self._manifest, SiwcError):
            raise self._manifest.replace()
        return self._manifest

    # Packages

    def installed(self, name: str) -> Installed | None:
        if name not in self._installed:
            self._installed[name] = self.manifest.installed(name)
        return self._installed[name]

    @property
    def has_plugin(self) -> bool:
        """False for an unreadable profile too, whose status says what is wrong."""
        return self.readable and self.installed(PLUGIN_PACKAGE) is not None

    @property
    def own_bundles(self) -> tuple[str, ...]:
        """The names that our bundles have in this profile, installed or not. They need the plugin."""
        name = self.profile.name
        return default_model_package(name), search_package(name), bundle_package(name)

    @cached_property
    def our_packages(self) -> list[str]:
        """What the profile holds of the plugin and its bundles."""
        names = dict.fromkeys((*self.manifest.bundles, *self.manifest.dependencies))
        own = (PLUGIN_PACKAGE, *self.own_bundles)
        return [name for name in names if name in own or self._is_copied_bundle(name)]

    def profiles_sharing(self, name: str) -> list[str]:
        """The other profiles that load the shared copy of `name`. Unreadable profiles are included."""

        def may_load(other: str) -> bool:
            manifest = self._manifest_at(self.profile.home / "profiles" / other / "package.json")
            if isinstance(manifest, SiwcError):
                return True
            return name in manifest.bundles and name not in manifest.dependencies

        return [
            each for each in profile_names(self.profile.home) if each != self.profile.name and may_load(each)
        ]

    def _is_copied_bundle(self, name: str) -> bool:
        """A copied or renamed profile has bundles that are named after the original."""
        found = self.installed(name) if _BUNDLE_NAME.fullmatch(name) else None
        return found is not None and b"SIWC Desktop" in found.read("package.json")

    # Layers

    @property
    def patch_files(self) -> list[PatchFile]:
        """The user's own that can be read: the profile's, then the home's, which overrides it."""
        return self._own_patches[0]

    @property
    def patch_problems(self) -> list[SiwcError]:
        """Why the others cannot be read. DSH does not start with any of these."""
        return self._own_patches[1]

    @cached_property
    def rows(self) -> list[Mention]:
        """The lowest layer first. DSH's own bundles may be missing, as they can be inside it."""
        layers: list[PatchFile] = []
        for bundle in self.manifest.bundles:
            # DSH skips a bundle that it cannot read, so that one has no effect.
            with suppress(SiwcError, ValueError, msgspec.DecodeError):
                layers += self._patches_of(bundle)
        return [row for file in (*layers, *self.patch_files) for row in file.mentions()]

    @property
    def names_our_backend(self) -> bool:
        """Whether it has our compaction bundle, or any of its layers has a row of our backend."""
        nodes = (node for row in self.rows for node in descendants(row.node))
        has_bundle = self.installed(bundle_package(self.profile.name)) is not None
        return has_bundle or any(node.text("name") == OUR_BACKEND for node in nodes)

    @cached_property
    def _own_patches(self) -> tuple[list[PatchFile], list[SiwcError]]:
        files, problems = [], []
        for path in self.profile.patch_paths:
            try:
                if file := read_patch_file(path):
                    files.append(file)
            except SiwcError as error:
                problems.append(error)
        return files, problems

    def _patches_of(self, bundle: str) -> list[PatchFile]:
        folder = None if bundle.startswith(PLUGIN_PACKAGE) else self.manifest.package_folder(bundle)
        if folder is None:
            return []
        manifest = read_limited(folder / "package.json", yaml.MAX_BYTES) or b""
        patch = msgspec.json.decode(manifest, type=_BundleManifest).dsh.bundle.patch
        names = [patch] if isinstance(patch, str) else patch
        return [file for name in names if (file := read_patch_file(folder / name, bundle))]


def read_profile(profile: Profile) -> ProfileFiles:
    return read_profiles([profile])[0]


def read_profiles(profiles: Iterable[Profile]) -> list[ProfileFiles]:
    """Each may need the manifests of the others, so they share what was read."""

    @cache
    def manifest_at(path: Path) -> Manifest | SiwcError:
        try:
            return read_manifest(path)
        except SiwcError as error:
            return error

    return [ProfileFiles(profile, manifest_at) for profile in profiles]
