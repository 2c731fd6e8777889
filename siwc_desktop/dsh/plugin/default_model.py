"""The model that a profile's new sessions start on, and the bundle that sets it. Only files are read."""

from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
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


class DefaultModel(NamedTuple):
    origin: Origin = Origin.DSH
    #: None where DSH's own choice stands, or where an expression computes it.
    provider: str | None = None
    model: str | None = None
    path: Path | None = None
    line: int | None = None
    #: The model in our bundle, which a higher layer may override.
    ours: str | None = None

    @property
    def on_plan(self) -> bool:
        return self.provider == PROVIDER_ID

    @property
    def in_patch_file(self) -> bool:
        return self.origin is Origin.PATCH_FILE

    @property
    def summary(self) -> str:
        return self.describe(None)

    def describe(self, catalog: Catalog | None) -> str:
        """By its name if `catalog` has the model, and otherwise by its slug."""
        if self.origin is Origin.DSH:
            return "DeepSeek"
        known = catalog.find(self.model) if catalog and self.model and self.on_plan else None
        name = (known.name if known else self.model or "?")[:200]
        return tr("{model} (from your patch file)", model=name) if self.in_patch_file else name

    def override_of(self, model: str) -> SiwcError | None:
        """Why `model` in our bundle would have no effect."""
        if not self.in_patch_file or (self.on_plan and self.model == model):
            return None
        return SiwcError(
            Code.DEFAULT_MODEL_OVERRIDDEN,
            path=self.path,
            line=self.line,
            theirs=(self.model or "?")[:200],
            ours=model,
        )

    def problem(self, catalog: Catalog | None) -> SiwcError | None:
        """Without a catalog, no model is called retired."""
        fix = tr(Code.DEFAULT_MODEL_OVERRIDDEN.next_step) if self.in_patch_file else None
        if not self.on_plan:
            return (self.override_of(self.ours) if self.ours else None) or SiwcError(
                Code.DEFAULT_MODEL_OTHER, next_step=fix, model=self.summary
            )
        if self.model and catalog and catalog.models and not catalog.find(self.model):
            return SiwcError(Code.DEFAULT_MODEL_RETIRED, next_step=fix, model=self.summary)
        return None


def read_default_model(files: ProfileFiles) -> DefaultModel | None:
    """None if the profile has none, because its client names the model."""
    rows = _rows(files)
    if not rows:
        return None
    patches = patches_of(files, rows[0], default_model_package(files.profile.name))
    choices = [_choice(patch) for patch in patches if patch.node.get("config")]
    ours = next((choice.model for choice in choices if choice.origin is Origin.THIS_APP), None)
    return choices[-1]._replace(ours=ours) if choices else DefaultModel()


def default_model_bundle(files: ProfileFiles, model: str) -> Package:
    name = default_model_package(files.profile.name)
    patch = [{"id": row, "config": {"provider": PROVIDER_ID, "model": model}} for row in _rows(files)]
    manifest = manifest_of(name, "Starts new sessions on a model of the ChatGPT plan.")
    # JSON is YAML in which a model's name cannot be mistaken for anything else.
    return Package(name, {"package.json": manifest, PATCH: as_json(patch)})


def _rows(files: ProfileFiles) -> tuple[str, ...]:
    return next((_ROWS[name] for name in listed_bundles(files) if name in _ROWS), (_AGENT_ROW,))


def _choice(patch: RowPatch) -> DefaultModel:
    config = patch.node.value["config"]
    return DefaultModel(
        patch.origin, config.text("provider"), config.text("model"), patch.path, patch.node.line
    )
