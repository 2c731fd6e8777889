"""The model that a profile's new sessions start on, and the bundle that sets it. Only files are read."""

from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import advice
from siwc_desktop.base.yaml import Node
from siwc_desktop.core.catalog.models import Catalog
from siwc_desktop.dsh.contract import PATCH, PROVIDER_ID, default_model_package
from siwc_desktop.dsh.host.archives import Package
from siwc_desktop.dsh.host.profile_files import ProfileFiles
from siwc_desktop.dsh.plugin.row_bundles import (
    Origin,
    RowPatch,
    as_json,
    listed_bundles,
    manifest_of,
    patches_of,
)

_AGENT_ROW = "agent-default-model"
#: By the bundle that makes a profile what it is: the rows to patch, the deciding one first.
_ROWS = {
    "@deepseek-ai/dsh-acp-app": ("acp", _AGENT_ROW),
    "@deepseek-ai/dsh-sdk-app": (),
    "@deepseek-ai/dsh-sdk-minimal": (),
}
#: These have no model picker, so a row in their patch file is the user's own work.
_WITHOUT_PICKER = {*_ROWS, "@deepseek-ai/dsh-headless"}


class DefaultModel(NamedTuple):
    origin: Origin = Origin.DSH
    #: None where DSH's own choice stands, or where an expression computes it.
    provider: str | None = None
    model: str | None = None
    path: Path | None = None
    line: int | None = None
    #: The model in our bundle, which a higher layer may override.
    ours: str | None = None
    #: The row of the patch file, if it is the one that DSH writes when a model is picked there.
    saved: Node | None = None

    @property
    def on_plan(self) -> bool:
        return self.provider == PROVIDER_ID

    @property
    def in_patch_file(self) -> bool:
        return self.origin is Origin.PATCH_FILE

    @property
    def name(self) -> str:
        return (self.model or "?")[:200]

    @property
    def summary(self) -> str:
        return self.describe(None)

    def is_on(self, model: str) -> bool:
        return self.on_plan and self.model == model

    def describe(self, catalog: Catalog | None) -> str:
        """By its name if `catalog` has the model, and otherwise by its slug."""
        if self.origin is Origin.DSH:
            return "DeepSeek"
        known = catalog.find(self.model) if catalog and self.model and self.on_plan else None
        name = known.name[:200] if known else self.name
        if self.saved:
            return tr("{model} (saved in DSH)", model=name)
        return tr("{model} (from your patch file)", model=name) if self.in_patch_file else name

    def _override_of(self, model: str) -> SiwcError:
        """Why `model` in our bundle has no effect, where a patch file sets another."""
        if not self.saved:
            return SiwcError(
                Code.DEFAULT_MODEL_OVERRIDDEN, path=self.path, line=self.line, theirs=self.name, ours=model
            )
        message = tr(
            "DSH has saved {theirs} as its default model. That overrides {ours}.",
            theirs=self.name,
            ours=model,
        )
        return SiwcError(Code.DEFAULT_MODEL_OVERRIDDEN, message, self._fix)

    def problem(self, catalog: Catalog | None) -> SiwcError | None:
        """Without a catalog, no model is called retired."""
        if not self.on_plan:
            if self.ours and self.in_patch_file:
                return self._override_of(self.ours)
            return SiwcError(Code.DEFAULT_MODEL_OTHER, next_step=self._fix, model=self.summary)
        if self.model and catalog and catalog.models and not catalog.find(self.model):
            return SiwcError(Code.DEFAULT_MODEL_RETIRED, next_step=self._fix, model=self.summary)
        return None

    @property
    def _fix(self) -> str | None:
        if self.saved:
            return advice("Pick a ChatGPT model in DSH. Or, while DSH runs, choose one {at.DEFAULT_MODEL}.")
        if self.in_patch_file:
            return tr("Change or delete the entry in {path}, line {line}.", path=self.path, line=self.line)
        return None


def read_default_model(files: ProfileFiles) -> DefaultModel | None:
    """None if the profile has none, because its client names the model."""
    rows = _rows(files)
    if not rows:
        return None
    patches = patches_of(files, rows[0], default_model_package(files.profile.name))
    choices = [_choice(files, patch) for patch in patches if patch.node.get("config")]
    ours = next((choice.model for choice in choices if choice.origin is Origin.THIS_APP), None)
    return choices[-1]._replace(ours=ours) if choices else DefaultModel()


def saved_row(files: ProfileFiles) -> Node | None:
    default = read_default_model(files)
    return default.saved if default else None


def default_model_bundle(files: ProfileFiles, model: str) -> Package:
    name = default_model_package(files.profile.name)
    patch = [{"id": row, "config": {"provider": PROVIDER_ID, "model": model}} for row in _rows(files)]
    manifest = manifest_of(name, "Starts new sessions on a model of the ChatGPT plan.")
    # JSON is YAML in which a model's name cannot be mistaken for anything else.
    return Package(name, {"package.json": manifest, PATCH: as_json(patch)})


def _rows(files: ProfileFiles) -> tuple[str, ...]:
    return next((_ROWS[name] for name in listed_bundles(files) if name in _ROWS), (_AGENT_ROW,))


def _choice(files: ProfileFiles, patch: RowPatch) -> DefaultModel:
    config = patch.node.value["config"]
    provider, model = config.text("provider"), config.text("model")
    # DSH writes neither an expression nor the home's patch file.
    is_saved = provider and model and patch.path == files.profile.patch_paths[0]
    saved = patch.node if is_saved and _WITHOUT_PICKER.isdisjoint(listed_bundles(files)) else None
    return DefaultModel(patch.origin, provider, model, patch.path, patch.node.line, saved=saved)
