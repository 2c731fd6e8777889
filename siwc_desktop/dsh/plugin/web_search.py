"""Who answers a profile's `web_search`, and the bundle that gives it to the plan."""

from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.text import printable
from siwc_desktop.dsh.compaction.bundle import fingerprint
from siwc_desktop.dsh.compaction.composition import compose
from siwc_desktop.dsh.contract import PATCH, PROVIDER_ID, search_package
from siwc_desktop.dsh.host.archives import Package
from siwc_desktop.dsh.host.config_rows import ConfigRow, walk
from siwc_desktop.dsh.host.profile_files import ProfileFiles
from siwc_desktop.dsh.plugin.row_bundles import Origin, RowPatch, listed_bundles, manifest_of, patches_of

_ROW, _KEY = "web", "searchProvider"
_DSHS_OWN = "deepseek-official"
_NEED_A_DEEPSEEK_KEY = (_DSHS_OWN, "deepseek-search-api")
#: A profile has DSH's web service if it lists the first. Of those that DSH ships, only the second lacks it.
_BASE, _MINIMAL = "@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-minimal"


class SearchState(StrEnum):
    """The values appear in JSON."""

    PLAN = "plan"
    DEEPSEEK = "deepseek"
    OTHER = "other"
    #: No provider is named, or an expression computes the name.
    UNNAMED = "unnamed"
    #: DSH's web service is switched off.
    DISABLED = "disabled"


class WebSearch(NamedTuple):
    state: SearchState = SearchState.DEEPSEEK
    provider: str | None = _DSHS_OWN
    origin: Origin = Origin.DSH
    path: Path | None = None
    line: int | None = None
    #: Whether the profile has our bundle, which a higher layer may override.
    chosen: bool = False
    #: Why search on the plan, or the settings that our bundle copied, need the user's attention.
    problem: SiwcError | None = None

    @property
    def on_plan(self) -> bool:
        return self.state is SearchState.PLAN

    @property
    def needs_deepseek_key(self) -> bool:
        return self.state is SearchState.DEEPSEEK

    @property
    def locked(self) -> bool:
        """Whether a bundle of ours makes no difference."""
        return self.origin is Origin.PATCH_FILE or self.state is SearchState.DISABLED

    @property
    def label(self) -> str:
        """A word or two for a table."""
        names = {
            SearchState.PLAN: "ChatGPT plan",
            SearchState.DEEPSEEK: "DeepSeek",
            SearchState.DISABLED: "off",
        }
        return names.get(self.state) or self.provider or "not named"

    @property
    def summary(self) -> str:
        match self.state:
            case SearchState.PLAN:
                return tr("Search uses your ChatGPT plan, and counts in its usage.")
            case SearchState.DEEPSEEK:
                return tr("DSH uses its own search, which needs a DeepSeek key.")
            case SearchState.OTHER:
                return tr("Search uses the provider {name}.", name=printable(self.provider or "", 200))
            case SearchState.UNNAMED:
                return tr("DSH chooses the search provider when it runs.")
            case SearchState.DISABLED:
                return tr("Search is switched off in DSH.")

    @property
    def explanation(self) -> str:
        """The summary, and the place that decides it if the switch does not."""
        if not self.locked:
            return self.summary
        return tr(
            "{summary} This is set in {path}, line {line}.",
            summary=self.summary,
            path=self.path,
            line=self.line,
        )

    def override_of(self, on: bool) -> SiwcError | None:
        """Why turning search on the plan on or off would have no effect."""
        theirs = self.locked or (not on and self.origin is Origin.OTHER_BUNDLE)
        if not theirs or self.on_plan == on:
            return None
        fix = (
            tr("Change or delete that entry. SIWC Desktop never edits your patch file.")
            if self.origin is Origin.PATCH_FILE
            else tr("Remove the bundle that has that file.")
        )
        message = tr(
            "{path}, line {line}, sets up web search. That overrides this choice.",
            path=self.path,
            line=self.line,
        )
        return SiwcError(Code.SEARCH_OVERRIDDEN, message, fix)


def read_web_search(files: ProfileFiles) -> WebSearch | None:
    """None if the profile has no web service."""
    patches, bundles = patches_of(files, _ROW, search_package(files.profile.name)), listed_bundles(files)
    has_dshs_row = _BASE in bundles if files.manifest.exists else _MINIMAL not in bundles
    if not (has_dshs_row or any(patch.node.get("name") for patch in patches)):
        return None
    configs = [patch for patch in patches if patch.node.get("config")]
    switches = [patch for patch in patches if patch.node.get("disabled")]
    if switches and ConfigRow(switches[-1].node).switched_off:
        search = _set_by(switches[-1], SearchState.DISABLED, None)
    elif configs:
        provider = configs[-1].node.value["config"].text(_KEY)
        search = _set_by(configs[-1], _state_of(provider), provider)
    else:
        search = WebSearch() if has_dshs_row else WebSearch(SearchState.UNNAMED, None)
    search = search._replace(chosen=any(patch.origin is Origin.THIS_APP for patch in configs))
    return search._replace(problem=_problem(files, search, patches))


def search_bundle(files: ProfileFiles) -> Package:
    """A patch replaces a row's whole config, so ours repeats what the other bundles give. This runs DSH."""
    name = search_package(files.profile.name)
    rows = walk(compose(files.profile, own_patches=False).root)
    config = next((row.node.get("config") for row in rows if row.id == _ROW), None)
    others = config.plain() if config and isinstance(config.value, dict) else {}
    patch = yaml.dump([{"id": _ROW, "config": {**others, _KEY: PROVIDER_ID}}])
    manifest = _manifest(name, patches_of(files, _ROW, name))
    return Package(name, {"package.json": manifest, PATCH: patch.encode()})


def _set_by(patch: RowPatch, state: SearchState, provider: str | None) -> WebSearch:
    return WebSearch(state, provider, patch.origin, patch.path, patch.node.line)


def _state_of(provider: str | None) -> SearchState:
    if provider in _NEED_A_DEEPSEEK_KEY:
        return SearchState.DEEPSEEK
    return {PROVIDER_ID: SearchState.PLAN, None: SearchState.UNNAMED}.get(provider, SearchState.OTHER)


def _manifest(name: str, patches: list[RowPatch]) -> bytes:
    """It records which other bundle's config was copied, as that bundle may change or go."""
    configs = (patch.node.get("config") for patch in patches if patch.origin is Origin.OTHER_BUNDLE)
    copied = [fingerprint(config.plain()) for config in configs if config]
    record = {"version": 1, "copied": copied[-1] if copied else None}
    return manifest_of(name, "Searches the web on the ChatGPT plan.", siwcDesktop=record)


def _problem(files: ProfileFiles, search: WebSearch, patches: list[RowPatch]) -> SiwcError | None:
    name = search_package(files.profile.name)
    ours = files.installed(name) if search.origin is Origin.THIS_APP else None
    if ours is None or ours.files.get("package.json") == _manifest(name, patches):
        return None
    return SiwcError(Code.SEARCH_OUTDATED)
