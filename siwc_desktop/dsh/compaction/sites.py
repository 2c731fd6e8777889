"""Each place in a composed profile that has compaction of its own: who writes it, and what runs it."""

from collections import defaultdict
from dataclasses import dataclass

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.yaml import Node
from siwc_desktop.dsh.compaction import owners
from siwc_desktop.dsh.compaction.composition import Composition
from siwc_desktop.dsh.contract import OUR_BACKEND, OUR_ROW_ID, STOCK_BACKEND, TOP_LEVEL
from siwc_desktop.dsh.host.patch_files import Mention, PatchFile
from siwc_desktop.dsh.host.rows import ConfigRow, Layer, label, preset_id, presets, value_of, walk

_Mentions = dict[str | None, list[tuple[PatchFile, Mention]]]


@dataclass
class Site:
    """A preset, or the profile's top level."""

    id: str
    #: In the user's file if that file has the last word, and otherwise in the dump.
    row: Node
    source: Layer
    file: PatchFile | None = None
    backend: ConfigRow | None = None
    #: Why its backend cannot be swapped.
    problem: SiwcError | None = None

    @property
    def is_ours(self) -> bool:
        return self.backend is not None and self.backend.module == OUR_BACKEND


def find_sites(composition: Composition, files: list[PatchFile]) -> dict[str, Site]:
    mentions: _Mentions = defaultdict(list)
    for file in files:
        for mention in file.mentions():
            mentions[mention.node.text("id")].append((file, mention))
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
            first.problem = owners.duplicate_owner(*places)
        elif first is not site:
            first.problem = owners.duplicate_owner(_place(first), _place(site))

    if top_level and top_level.backend and len(sites) > 1 and composition.runs_presets:
        [row] = owners.top_level_candidates(composition.root)
        top_level.problem = owners.global_backend(_written_at(row, composition, mentions))
    return sites


def _place(site: Site) -> str:
    return site.source.place(site.row, (label(site.row),))


def _patches_for(row: ConfigRow, mentions: _Mentions) -> list[tuple[PatchFile, Mention]]:
    """DSH skips a patch whose `name` is not the row's."""
    return [each for each in mentions[row.id] if each[1].node.text("name") in (None, "", row.module)]


def _preset(row: ConfigRow, composition: Composition, mentions: _Mentions) -> Site:
    site = Site(preset_id(row.node), row.node, composition.source(row))
    for file, mention in _patches_for(row, mentions):
        if mention.node.get("config") and (row.id or preset_id(mention.node) == site.id):
            site = Site(site.id, mention.node, file.source, file)
    try:
        site.backend = owners.preset_backend(site.row, site.source)
        if site.backend and not (site.file or row.id):
            raise owners.unaddressable(_place(site))
    except SiwcError as problem:
        site.problem = problem
    return site


def _top_level(composition: Composition, mentions: _Mentions) -> Site | None:
    rows = owners.top_level_candidates(composition.root)
    if not rows:
        return None
    site = Site(TOP_LEVEL, rows[0].node, composition.source(rows[0]))
    try:
        backend = owners.top_level_backend([(row, _written_at(row, composition, mentions)) for row in rows])
    except SiwcError as problem:
        site.problem = problem
        return site
    site.backend = backend
    for file, (node, defines, _) in _patches_for(backend, mentions):
        if defines:
            site = Site(TOP_LEVEL, node, file.source, file, ConfigRow(node))
        # A bundle carries the user's `config` over. It cannot outrank `disabled`, or follow their own row.
        elif backend.module == STOCK_BACKEND and node.get("config" if site.file else "disabled"):
            site.problem = _outranked(file, node)
    for file, (node, _, _) in mentions[OUR_ROW_ID]:
        if value_of(node, "disabled") and not site.file and not site.is_ours:
            site.problem = _outranked(file, node)
    return site


def _written_at(row: ConfigRow, composition: Composition, mentions: _Mentions) -> str:
    """The layer that wins for `row`, with the line if it is one of the user's files."""
    source = composition.source(row)
    for file, mention in reversed(_patches_for(row, mentions)):
        if file.source.name == source.name:
            return file.source.place(mention.node, row.trail)
    return source.place(row.node, row.trail)


def _outranked(file: PatchFile, entry: Node) -> SiwcError:
    return SiwcError(
        Code.COMPACTION_OVERRIDDEN,
        tr("The patch at {place} would outrank the repair.", place=file.source.place(entry, (label(entry),))),
        tr("Delete that entry, or merge it into the row that it changes, then check again."),
    )
