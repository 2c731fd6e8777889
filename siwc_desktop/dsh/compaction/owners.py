"""Finding the one row that owns compaction. Where that is not certain, the answer is a refusal."""

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.yaml import Js, Node
from siwc_desktop.dsh.contract import OUR_BACKEND, STOCK_BACKEND
from siwc_desktop.dsh.host.rows import ConfigRow, Layer, plugins, preset_id, value_of, walk

_BACKENDS = (STOCK_BACKEND, OUR_BACKEND)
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
        if _looks_like_another_backend(row):
            raise _unknown_owner(place(row))
    backends = [row for row in rows if row.module in _BACKENDS]
    if len(backends) > 1:
        raise duplicate_owner(place(backends[0]), place(backends[1]))
    if not backends:
        for row in rows:
            if _isolates_compaction(row.node):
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
    """The rows of the profile itself that may own compaction."""
    return [
        row
        for row in walk(rows)
        if not row.switched_off and (row.module in _BACKENDS or _looks_like_another_backend(row))
    ]


def top_level_backend(candidates: list[tuple[ConfigRow, str]]) -> ConfigRow:
    """The only one of these rows, each given with its place."""
    for row, place in candidates:
        if row.module not in _BACKENDS:
            raise _unknown_owner(place)
    if len(candidates) > 1:
        raise duplicate_owner(candidates[0][1], candidates[1][1])
    [(row, place)] = candidates
    if _is_conditional(row):
        raise _dynamic(place)
    if row.module == STOCK_BACKEND and (row.groups or not row.id):
        raise unaddressable(place)
    return row


def unaddressable(place: str) -> SiwcError:
    return SiwcError(
        Code.COMPACTION_GROUP_UNSUPPORTED,
        tr("The row at {place} has no id, or is a backend in a group outside any preset.", place=place),
        tr("Make it a top-level row with an id, so that a bundle can patch it, then check again."),
    )


def duplicate_owner(first: str, second: str) -> SiwcError:
    return SiwcError(
        Code.COMPACTION_OWNER_DUPLICATE,
        tr("Compaction is defined twice: at {first} and at {second}.", first=first, second=second),
        tr("Keep one of them. To change a row from another layer, patch it by id instead of inserting it."),
    )


def global_backend(place: str) -> SiwcError:
    return SiwcError(
        Code.COMPACTION_GLOBAL_BACKEND,
        tr(
            "The backend at {place} compacts the whole profile, beside the presets' own backends.",
            place=place,
        ),
        tr("Switch it off, or delete the entry that switches it on, then check again."),
    )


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


def _looks_like_another_backend(row: ConfigRow) -> bool:
    # Only a module's code says what it provides. DSH's own helpers, such as the pruner, are known.
    module = row.module or ""
    name = module.rpartition("/")[2] if module.startswith("file:") else module
    return "compaction" in name and module != OUR_BACKEND and not module.startswith("@deepseek-ai/")


def _dynamic(place: str) -> SiwcError:
    return SiwcError(
        Code.COMPACTION_GROUP_UNSUPPORTED,
        tr("The rows at {place} are computed or included, so their backend cannot be known.", place=place),
        tr("Write them out as a plain list in a cordis:group, without !!js, then check again."),
    )


def _unknown_owner(place: str) -> SiwcError:
    return SiwcError(
        Code.COMPACTION_OWNER_UNKNOWN,
        tr("Compaction at {place} is not run by DSH's basic backend.", place=place),
        tr("Remove the other backend and restore {module}, then check again.", module=STOCK_BACKEND),
    )
