"""A profile as DSH composes it. DSH's dump writes to its home, so it runs on a temporary copy."""

import bisect
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited, writing
from siwc_desktop.dsh.compaction.bundle import fingerprint
from siwc_desktop.dsh.contract import (
    PATCH,
    PLUGIN_PACKAGE,
    PRESET_REGISTRY,
    default_model_package,
    search_package,
)
from siwc_desktop.dsh.host.config_rows import ConfigRow, Layer, items, walk
from siwc_desktop.dsh.host.manifest import read_manifest
from siwc_desktop.dsh.host.profiles import Profile

if sys.platform == "win32":
    # Python has no public way to make a junction: https://github.com/python/cpython/pull/99548
    import _winapi  # noqa: PLC2701

# DSH saves the model picked last here, by itself, and the provider may be installed after the review.
_VOLATILE_MODULES = ("@deepseek-ai/dsh-agent-default-model", PLUGIN_PACKAGE)
_LAYER_COMMENT = re.compile(r"(?m)^# == (.*)")


class Composition:
    """`dump` is DSH's text. `real_paths` gives the user's file for each copy that it names."""

    def __init__(self, dump: str, real_paths: dict[str, Path] | None = None) -> None:
        self.text = dump
        self.root = yaml.parse(dump, "dsh --dump-config")
        comments = list(_LAYER_COMMENT.finditer(dump))
        self._layer_starts = [comment.start() for comment in comments]
        names = [re.split(", patched by |, ", comment[1])[-1] for comment in comments]
        self._layers = [str((real_paths or {}).get(name, name)) for name in names]

    def source(self, row: ConfigRow) -> Layer:
        """The last layer that changed `row`, and so the one that wins."""
        index = bisect.bisect(self._layer_starts, row.node.start) - 1
        return Layer(self._layers[index] if index >= 0 else "DSH")

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            [row.plain() for row in items(self.root) if row.text("name") not in _VOLATILE_MODULES]
        )

    @property
    def has_provider(self) -> bool:
        return self._loads(PLUGIN_PACKAGE)

    @property
    def runs_presets(self) -> bool:
        """Without the registry, as in `sdk`, DSH ignores any preset that a patch inserts."""
        return self._loads(PRESET_REGISTRY)

    def _loads(self, module: str) -> bool:
        return any(row.module == module and not row.switched_off for row in walk(self.root))


def compose(
    profile: Profile, *, without: str | None = None, overlay: bytes | None = None, own_patches: bool = True
) -> Composition:
    """`without` leaves a bundle out, and `overlay` is one more patch on top. The home is only read."""
    # The plain command refuses the name `desktop`, and Desktop's own command dumps nothing under it.
    name = "desktop-copy" if profile.is_desktop else profile.name
    with writing(Path(tempfile.gettempdir())), _copy_of(profile, name, without, own_patches) as home:
        arguments = ["--profile", name, "--dump-config"]
        if overlay is not None:
            (home / "overlay.yml").write_bytes(overlay)
            arguments += ["--patch", str(home / "overlay.yml")]
        finished = profile.cli.run(*arguments, home=home)
    if finished.code or not finished.stdout.strip():
        # DSH's own words can quote the user's file, credentials included.
        raise SiwcError(Code.PROFILE_UNCOMPOSABLE, profile=profile.name)
    # DSH turns an inserted row's relative module into a URL, which then names the copy.
    copy_url = re.compile(rf"file:///\S{{0,1000}}?{re.escape(home.name)}/")
    dump = copy_url.sub(lambda _: f"{profile.home.as_uri()}/", finished.stdout.replace("\r\n", "\n"))
    copies = (home / "profiles" / name / PATCH, home / PATCH)
    return Composition(dump, dict(zip(map(str, copies), profile.patch_paths, strict=True)))


@contextmanager
def _copy_of(profile: Profile, name: str, without: str | None, own_patches: bool) -> Iterator[Path]:
    """A home with only the files that composing needs, so credentials are out of DSH's reach too."""
    # Our default model and search may change after the review, and both patch rows that DSH owns.
    listed = read_manifest(profile.manifest_path).bundles
    left_out = {without, default_model_package(profile.name), search_package(profile.name)}.intersection(
        listed
    )
    with ExitStack() as stack:
        scratch = tempfile.TemporaryDirectory(prefix="siwc-dsh-", ignore_cleanup_errors=True)
        home = Path(stack.enter_context(scratch)).resolve()
        folder = home / "profiles" / name
        folder.mkdir(parents=True)
        files = {
            profile.manifest_path: folder,
            profile.folder / "compatibility.json": folder,
        }
        if own_patches:
            files |= {profile.patch_paths[0]: folder, profile.patch_paths[1]: home}
        for path, destination in files.items():
            if (data := read_limited(path, yaml.MAX_BYTES)) is not None:
                data = _unlist(data, left_out) if left_out and path == profile.manifest_path else data
                (destination / path.name).write_bytes(data)
        # A tree copy would break pnpm's relative links. Ours are removed before the copy is deleted.
        for real, copy in (
            (profile.folder, folder),
            (profile.folder.parent, folder.parent),
            (profile.home, home),
        ):
            if (real / "node_modules").is_dir():
                _link_folder(copy / "node_modules", real / "node_modules")
                stack.callback((copy / "node_modules").unlink)
        yield home


def _unlist(manifest: bytes, packages: set[str | None]) -> bytes:
    document = json.loads(manifest)
    keys = document.get("dsh", {}).get("profile", {})
    keys["bundles"] = [name for name in keys.get("bundles", ()) if name not in packages]
    return json.dumps(document).encode()


def _link_folder(link: Path, target: Path) -> None:
    if sys.platform == "win32":
        # A junction, because a symbolic link needs a privilege.
        _winapi.CreateJunction(str(target), str(link))
    else:
        link.symlink_to(target, target_is_directory=True)
