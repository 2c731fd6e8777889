"""Each place in a composed profile that has compaction of its own: who writes it, and which row runs it.

Where that row is not certain, the place gets an error instead.
"""

from collections import defaultdict
from dataclasses import dataclass

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.yaml import Js, Node
from siwc_desktop.dsh.compaction.composition import Composition
from siwc_desktop.dsh.contract import OUR_BACKEND, OUR_ROW_ID, STOCK_BACKEND, TOP_LEVEL
from siwc_desktop.dsh.host.config_rows import (
    ConfigRow,
    Layer,
    label,
    plugins,
    preset_id,
    presets,
    value_of,
    walk,
)
from siwc_desktop.dsh.host.patch_files import Mention, PatchFile

_Mentions = dict[str | None, list[Mention]]


@dataclass
class Site:
    """A preset, or the profile's top level."""

    id: str
    #: In the user's file if that file's version wins, and otherwise in the dump.
    row: Node
    source: Layer
    file: PatchFile | None = None
    backend: ConfigRow | None = None
    #: Why a bundle cannot swap its backend.
    problem: SiwcError | None = None

    @property
    def is_ours(self) -> bool:
        return self.backend is not None and self.backend.module == OUR_BACKEND


def find_sites(composition: Composition, files: list[PatchFile]) -> dict[str, Site]:
    mentions: _Mentions = defaultdict(list)
    for file in files:
        for mention in file.mentions():
            mentions[mention.node.text("id")].append(mention)
    sites = {}
    if top_level := _top_level(composition, mentions):
        sites[TOP_LEVEL] = top_level

    rows_by_id: dict[str | None, list[ConfigRow]] = defaultdict(list)
    for row in walk(composition.root):
        rows_by_id[row.id].append(row)
    for row in presets(composition.root):
        site = _preset(row, composition, mentions)
        first = sites.setdefault(site.id, site)
        if row.id and len(twins := rows_by_id[row.id]) > 1:
            places = (_written_at(twin, composition, mentions) for twin in twins[:2])
            first.problem = duplicate_owner(*places)
        elif first is not site:
            first.problem = duplicate_owner(_place(first), _place(site))

    if top_level and top_level.backend and len(sites) > 1 and composition.runs_presets:
        [row] = top_level_candidates(composition.root)
        top_level.problem = global_backend(_written_at(row, composition, mentions))
    return sites


def _place(site: Site) -> str:
    return site.source.place(site.row, (label(site.row),))


def _patches_for(row: ConfigRow, mentions: _Mentions) -> list[Mention]:
    """DSH skips a patch whose `name` is not the row's."""
    return [each for each in mentions[row.id] if each.node.text("name") in (None, "", row.module)]


def _preset(row: ConfigRow, composition: Composition, mentions: _Mentions) -> Site:
    site = Site(preset_id(row.node), row.node, composition.source(row))
    for mention in _patches_for(row, mentions):
        if mention.node.get("config") and (row.id or preset_id(mention.node) == site.id):
            site = Site(site.id, mention.node, mention.file.source, mention.file)
    try:
        site.backend = preset_backend(site.row, site.source)
        if site.backend and not (site.file or row.id):
            raise unaddressable(_place(site))
    except SiwcError as problem:
        site.problem = problem
    return site


def _top_level(composition: Composition, mentions: _Mentions) -> Site | None:
    rows = top_level_candidates(composition.root)
    if not rows:
        return None
    site = Site(TOP_LEVEL, rows[0].node, composition.source(rows[0]))
    try:
        backend = top_level_backend([(row, _written_at(row, composition, mentions)) for row in rows])
    except SiwcError as problem:
        site.problem = problem
        return site
    site.backend = backend
    if not site.is_ours and (backend.groups or not backend.id):
        site.problem = unaddressable(_written_at(backend, composition, mentions))
        return site
    for file, node, defines, _ in _patches_for(backend, mentions):
        if defines:
            site = Site(TOP_LEVEL, node, file.source, file, ConfigRow(node))
        # A bundle carries the user's `config` over. It cannot override `disabled`, or follow their own row.
        elif backend.module == STOCK_BACKEND and node.get("config" if site.file else "disabled"):
            site.problem = _overridden(file, node)
    for file, node, _, _ in mentions[OUR_ROW_ID]:
        if value_of(node, "disabled") and not site.file and not site.is_ours:
            site.problem = _overridden(file, node)
    return site


def _written_at(row: ConfigRow, composition: Composition, mentions: _Mentions) -> str:
    """The layer that wins for `row`, with the line if it is one of the user's files."""
    source = composition.source(row)
    for mention in reversed(_patches_for(row, mentions)):
        if mention.file.source.name == source.name:
            return mention.file.source.place(mention.node, row.trail)
    return source.place(row.node, row.trail)


def _overridden(file: PatchFile, entry: Node) -> SiwcError:
    return SiwcError(
        Code.COMPACTION_OVERRIDDEN,
        tr(
            "The patch at {place} would override the bundle.", place=file.source.place(entry, (label(entry),))
        ),
        tr("Delete that entry, or merge it into the row that it changes, then check again."),
    )


_BACKENDS = (STOCK_BACKEND, OUR_BACKEND)
_HELPERS = ("@deepseek-ai/dsh-command-compact", "@deepseek-ai/dsh-compaction-tool-result-pruner")
_GROUPS = ("cordis:group", "@deepseek-ai/cordis-plugin-group")
_INCLUDES = ("cordis:include", "@deepseek-ai/cordis-plugin-include")


def preset_backend(preset: Node, source: Layer) -> ConfigRow | None:
    """The preset's backend, DSH's or ours; None if the preset does not compact at all."""
    name, listed = preset_id(preset), plugins(preset)

    def place(row: ConfigRow) -> str:
        return source.place(row.node, (name, *row.trail))

    if listed is None or not isinstance(listed.value, list):
        raise _dynamic(source.place(listed or preset, (name, "plugins")))
    rows = [row for row in walk(listed) if not row.switched_off]
    for row in rows:
        if not _is_written_out(row):
            raise _dynamic(place(row))
    backends = [row for row in rows if row.module in _BACKENDS]
    if len(backends) > 1:
        raise duplicate_owner(place(backends[0]), place(backends[1]))
    if not backends:
        # A module's name is no evidence. A group that isolates the service holds whatever provides it.
        for row in rows:
            if any(map(_isolates_compaction, row.groups)) and row.module not in (*_HELPERS, *_GROUPS):
                raise _unknown_owner(place(row))
        return None
    [backend] = backends
    if _is_conditional(backend):
        raise _dynamic(place(backend))
    if not any(map(_isolates_compaction, backend.groups)):
        raise SiwcError(
            Code.COMPACTION_GROUP_UNSUPPORTED,
            tr("The backend at {place} is not in a group that isolates compaction.", place=place(backend)),
            tr("Move it into a cordis:group with “compaction: true” under isolate, then check again."),
        )
    return backend


def top_level_candidates(rows: Node) -> list[ConfigRow]:
    """The rows of the profile itself that name DSH's backend or ours."""
    return [row for row in walk(rows) if not row.switched_off and row.module in _BACKENDS]


def top_level_backend(candidates: list[tuple[ConfigRow, str]]) -> ConfigRow:
    """The only one of these rows, each given with its place."""
    if len(candidates) > 1:
        raise duplicate_owner(candidates[0][1], candidates[1][1])
    [(row, place)] = candidates
    if _is_conditional(row):
        raise _dynamic(place)
    return row


def unaddressable(place: str) -> SiwcError:
    return SiwcError(
        Code.COMPACTION_GROUP_UNSUPPORTED,
        tr("The row at {place} has no id, or is a backend in a group outside any preset.", place=place),
        tr("Make it a top-level row with an id, so that a bundle can patch it, then check again."),
    )


def duplicate_owner(first: str, second: str) -> SiwcError:
    return SiwcError(Code.COMPACTION_OWNER_DUPLICATE, first=first, second=second)


def global_backend(place: str) -> SiwcError:
    return SiwcError(Code.COMPACTION_GLOBAL_BACKEND, place=place)


def _is_written_out(row: ConfigRow) -> bool:
    if row.module is None or row.module in _INCLUDES:
        return False
    group = value_of(row.node, "group")
    if group or row.module in _GROUPS:
        return group is True and row.module in _GROUPS and isinstance(value_of(row.node, "config"), list)
    return True


def _is_conditional(row: ConfigRow) -> bool:
    nodes = (*row.groups, row.node)
    return any(isinstance(value_of(node, key), Js) for node in nodes for key in ("disabled", "isolate"))


def _isolates_compaction(group: Node) -> bool:
    return bool(value_of(group.get("isolate"), "compaction"))


def _dynamic(place: str) -> SiwcError:
    return SiwcError(
        Code.COMPACTION_GROUP_UNSUPPORTED,
        tr("The rows at {place} are computed or included, so their backend cannot be known.", place=place),
        tr("Write them out as a plain list in a cordis:group, without !!js, then check again."),
    )


def _unknown_owner(place: str) -> SiwcError:
    return SiwcError(Code.COMPACTION_OWNER_UNKNOWN, place=place, module=STOCK_BACKEND)
