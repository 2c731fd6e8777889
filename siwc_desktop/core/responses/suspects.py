"""Which items to go without after a refusal, guess by guess. No I/O.

The service seldom says what it refuses. A refused send uses none of the plan, and the first accepted one is
the reply. So the narrowest guesses come first, and those that the service has accepted before come last.
"""

from collections.abc import Collection, Sequence

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.api_errors import MCP_TOOL, ToolRefusedError
from siwc_desktop.core.responses.request.omissions import Item, Kind, Reason

Guess = dict[Item, Reason]

#: With more images than this, their number may be the cause. One client reports a limit of 50.
_MANY_IMAGES = 20
#: Each guess uploads all the rest again, so more suspects than this are tried in groups.
_MOST_GROUPS = 4


def guesses(error: SiwcError, sent: Sequence[Item], new: Collection[Item]) -> list[Guess]:
    """Empty if no item can be the cause. The last guess is the widest."""

    def of(*kinds: Kind) -> list[Item]:
        return [item for item in sent if item.kind in kinds]

    images, media = of(Kind.IMAGE), of(Kind.IMAGE, Kind.PDF)
    surplus = _each(Reason.TOO_MUCH, *_oldest(images)) if len(images) > _MANY_IMAGES else []
    match error.code:
        case Code.REPLAY_REFUSED:
            found = _each(Reason.REFUSED, of(Kind.REASONING))
        case Code.TOOL_SCHEMA_REFUSED:
            found = _each(Reason.REFUSED, *_tools(of(Kind.TOOL), error))
        case Code.FILE_REFUSED:
            found = _narrow_first(Reason.REFUSED, of(Kind.PDF), new)
        case Code.IMAGE_REFUSED:  # The service reads a PDF's pages as images.
            found = surplus + _narrow_first(Reason.REFUSED, media, new)
        case Code.CONTEXT_WINDOW_EXCEEDED:
            found = _narrow_first(Reason.TOO_LONG, media, new)
        case Code.REQUEST_TOO_LARGE:
            largest = [item for item in media if 2 * item.size > sum(each.size for each in media)]
            found = _each(Reason.TOO_MUCH, largest, *_oldest(media), media[:-1], media)
        case Code.REQUEST_REFUSED | Code.CAPABILITY_UNSUPPORTED:
            older = _each(Reason.REFUSED, of(Kind.REASONING), media, *_tools(of(Kind.TOOL), error))
            found = surplus + _each(Reason.REFUSED, [item for item in media if item in new])
            # Such a refusal may not come again, and must then cost nothing.
            found = [{}, *found, *older] if found or older else []
        case _:
            found = []
    return [guess for index, guess in enumerate(found) if guess not in found[:index]]


def _each(reason: Reason, *groups: Sequence[Item]) -> list[Guess]:
    return [dict.fromkeys(group, reason) for group in groups if group]


def _oldest(items: list[Item]) -> list[list[Item]]:
    """Many at once, because each change loses the service's cache."""
    return [items[: len(items) // 2], items[: len(items) * 3 // 4]]


def _narrow_first(reason: Reason, items: list[Item], new: Collection[Item]) -> list[Guess]:
    likely = sorted([item for item in items if item in new] or items, key=lambda item: -item.size)
    size = -(-len(likely) // _MOST_GROUPS) or 1
    return _each(reason, *(likely[at : at + size] for at in range(0, len(likely), size)), likely, items)


def _tools(tools: list[Item], error: SiwcError) -> list[list[Item]]:
    """DSH's own tools go only if the refusal names one."""
    servers: dict[str, list[Item]] = {}
    for tool in tools:
        if mcp := MCP_TOOL.fullmatch(tool.name):
            servers.setdefault(mcp["server"], []).append(tool)
    if named := named_tool(error, tools):
        return [[named], *(group for group in servers.values() if named in group)]
    return [*servers.values(), [tool for group in servers.values() for tool in group]]


def named_tool(error: SiwcError, sent: Sequence[Item]) -> Item | None:
    name = error.tool if isinstance(error, ToolRefusedError) else None
    return next((item for item in sent if item.kind is Kind.TOOL and item.name == name), None)
