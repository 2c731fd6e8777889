"""Which items to go without after a refusal, guess by guess. No I/O.

The service seldom says what it refuses. A refused send uses none of the plan, and the first accepted one is
the reply. So the narrowest guesses come first. A wide one that is accepted makes its items only suspects,
and the next request searches among those.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.api_errors import MCP_TOOL, ToolRefusedError
from siwc_desktop.core.responses.request.omissions import Item, Kind, Reason

Guess = dict[Item, Reason]
Group = Sequence[Item]

#: With more images than this, their number may be the cause. One client reports a limit of 50.
_MANY_IMAGES = 20
#: Each guess uploads all the rest again, so more suspects than this are tried in groups.
_MOST_GROUPS = 3
#: These say nothing about the cause, and may not come again.
_VAGUE = (Code.REQUEST_REFUSED, Code.CAPABILITY_UNSUPPORTED, Code.SERVICE_UNAVAILABLE)


def guesses(error: SiwcError, sent: Group, new: Collection[Item], suspects: Group) -> list[Guess]:
    """Empty if no item can be the cause. The last guess is the widest."""

    def of(*kinds: Kind) -> list[Item]:
        return [item for item in sent if item.kind in kinds]

    images, media = of(Kind.IMAGE), of(Kind.IMAGE, Kind.PDF)
    servers = _by_server(of(Kind.TOOL))
    surplus = _each(Reason.TOO_MUCH, *_oldest(images)[:2]) if len(images) > _MANY_IMAGES else []
    first: list[Guess] = []
    match error.code:
        case Code.REPLAY_REFUSED:
            groups = [of(Kind.REASONING)]
        case Code.TOOL_SCHEMA_REFUSED if named := named_tool(error, sent):
            groups = [[named], *(server for server in servers if named in server)]
        case Code.TOOL_SCHEMA_REFUSED:
            own = [tool for tool in of(Kind.TOOL) if not MCP_TOOL.fullmatch(tool.name)]
            groups = [*_split(servers), _joined(servers), *_split([[tool] for tool in own]), of(Kind.TOOL)]
        case Code.FILE_REFUSED:
            groups = _newest_first(of(Kind.PDF), new)
        case Code.IMAGE_REFUSED:  # The service reads a PDF's pages as images.
            first, groups = surplus, _newest_first(media, new)
        case Code.CONTEXT_WINDOW_EXCEEDED:
            groups = _newest_first(of(Kind.PDF), new) + _newest_first(media, new)
        case Code.SERVICE_UNAVAILABLE:
            groups = [[item for item in media if item in new or item in suspects]]
        case Code.REQUEST_TOO_LARGE:
            half = sum(item.size for item in media) / 2
            largest = [item for item in media if item.size > half]
            return _distinct(_each(Reason.TOO_MUCH, largest, *_oldest(media), media))
        case Code.REQUEST_REFUSED | Code.CAPABILITY_UNSUPPORTED:
            *newest, _ = _newest_first([item for item in media if item in new], new)
            groups = [*newest, of(Kind.REASONING), *_split(servers), _joined(servers), media]
            groups.append(_joined(groups))
            first = [{}, *surplus] if groups[-1] else []
        case _:
            return []
    reason = Reason.TOO_LONG if error.code is Code.CONTEXT_WINDOW_EXCEEDED else Reason.REFUSED
    kinds = {item.kind for item in _joined(groups)}
    again = _among([item for item in suspects if item.kind in kinds], reason)
    is_proof = error.code not in _VAGUE
    fresh = [
        dict.fromkeys(group, reason if is_proof and len(group) == 1 else Reason.SUSPECTED)
        for group in groups
        if group
    ]
    return _distinct(again + first + fresh)


def _among(suspects: Group, reason: Reason) -> list[Guess]:
    """They have been refused twice now. So a guess is proof if it is one of them, or cannot be narrowed."""
    parts = _split([[item] for item in suspects])
    all_but_one = [[item for item in suspects if item not in part] for part in parts]
    narrower = [
        dict.fromkeys(group, reason if len(group) == 1 else Reason.SUSPECTED)
        for group in (*parts, *all_but_one)
        if group
    ]
    return narrower + _each(reason, suspects)


def _each(reason: Reason, *groups: Group) -> list[Guess]:
    return [dict.fromkeys(group, reason) for group in groups if group]


def _distinct(found: list[Guess]) -> list[Guess]:
    sets = [guess.keys() for guess in found]
    return [guess for index, guess in enumerate(found) if guess.keys() not in sets[:index]]


def _joined(groups: Sequence[Group]) -> list[Item]:
    return list(dict.fromkeys(item for group in groups for item in group))


def _split(groups: Sequence[Group]) -> list[list[Item]]:
    cuts = [-(-len(groups) * part // _MOST_GROUPS) for part in range(_MOST_GROUPS + 1)]
    return [_joined(groups[start:end]) for start, end in pairwise(cuts) if start < end]


def _oldest(items: Group) -> list[Group]:
    """Half of them, then half of the rest. Many at once, because each change loses the service's cache."""
    kept = (-(-len(items) >> halvings) for halvings in range(1, len(items).bit_length() + 1))
    return [items[: len(items) - count] for count in kept]


def _newest_first(items: list[Item], new: Collection[Item]) -> list[list[Item]]:
    likely = sorted([item for item in items if item in new] or items, key=lambda item: -item.size)
    return [*_split([[item] for item in likely]), likely, items]


def _by_server(tools: Group) -> list[list[Item]]:
    servers: dict[str, list[Item]] = {}
    for tool in tools:
        if mcp := MCP_TOOL.fullmatch(tool.name):
            servers.setdefault(mcp["server"], []).append(tool)
    return list(servers.values())


def named_tool(error: SiwcError, sent: Group) -> Item | None:
    name = error.tool if isinstance(error, ToolRefusedError) else None
    return next((item for item in sent if item.kind is Kind.TOOL and item.name == name), None)
