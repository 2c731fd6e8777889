"""What a request may go without, and why. No I/O.

Images, PDFs, tools and reasoning state are all left out the same way. The plugin tells the user with a notice
in the session, which also holds the record. So a restart or a fork leaves out the same items.
"""

from collections.abc import Iterable
from enum import StrEnum
from hashlib import sha256
from typing import Literal, NamedTuple

import msgspec

from siwc_desktop.base.i18n import N_, sentences, tr
from siwc_desktop.base.json_text import UNREADABLE
from siwc_desktop.base.text import printable
from siwc_desktop.core.responses.request.conversation import Message, Shape

_MAX_NAME_LENGTH = 80
_NAMES_SHOWN = 5


class Kind(StrEnum):
    IMAGE = "image"
    PDF = "pdf"
    TOOL = "tool"
    #: One item stands for all the state up to a message.
    REASONING = "reasoning"


class Reason(StrEnum):
    REFUSED = "refused"
    #: The request was accepted without it, but that does not prove it the cause.
    SUSPECTED = "suspected"
    TOO_LONG = "too-long"
    TOO_MUCH = "too-much"
    TEXT_ONLY = "text-only"
    TOO_LARGE = "too-large"
    NO_ROOM = "no-room"
    UNREADABLE = "unreadable"
    NOT_A_PDF = "not-a-pdf"

    @property
    def words(self) -> str:
        """In English, as the model reads them."""
        return _REASONS[self]

    @property
    def lasts(self) -> bool:
        """The others are judged again for each request."""
        return self not in (Reason.SUSPECTED, Reason.TEXT_ONLY, Reason.NO_ROOM, Reason.UNREADABLE)


_REASONS = {
    Reason.REFUSED: N_("ChatGPT refused the request while this was included."),
    Reason.SUSPECTED: N_(
        "ChatGPT refused the request, and this may be the cause. The next request tries it again."
    ),
    Reason.TOO_LONG: N_("This does not fit in the model's context."),
    Reason.TOO_MUCH: N_("The request held more images or bytes than can be sent."),
    Reason.TEXT_ONLY: N_("This model takes only text."),
    Reason.TOO_LARGE: N_("A PDF can have at most 5 MiB."),
    Reason.NO_ROOM: N_("A request holds at most 8 MiB of PDFs, and the newest come first."),
    Reason.UNREADABLE: N_("DSH could not read its saved copy."),
    Reason.NOT_A_PDF: N_("The file has the name of a PDF, but not the content of one."),
}
_SUBJECTS = {
    Kind.IMAGE: N_("Images left out: {names}."),
    Kind.PDF: N_("PDFs left out: {names}."),
    Kind.TOOL: N_("Tools left out: {names}."),
    Kind.REASONING: N_("The model's earlier hidden reasoning is left out."),
}


class Item(NamedTuple):
    kind: Kind
    #: Differs if the file is attached again, or the tool is corrected, so that it gets a new try.
    key: str
    name: str = ""
    size: int = 0


def key_on(model: str, item: Item) -> str:
    """Another model may take what this one does not."""
    return f"{item.key}:{model}"


def key_of(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]


class Record(Shape, frozen=True):
    """What a notice keeps: why each item is left out, by its key and the model."""

    version: Literal[1]
    reasons: dict[str, Reason]


class Notice(Shape, frozen=True):
    text: str
    record: Record


_decoder = msgspec.json.Decoder(Record)


def record_in(message: Message) -> dict[str, Reason]:
    if not (message.source and message.source.left_out):
        return {}
    try:
        return _decoder.decode(message.source.left_out).reasons
    except UNREADABLE:  # It is from a newer version. The items are found again.
        return {}


def notice_of(model: str, omitted: Iterable[tuple[Item, Reason]]) -> Notice | None:
    names: dict[tuple[Kind, Reason], list[str]] = {}
    reasons = {}
    for item, reason in omitted:
        names.setdefault((item.kind, reason), []).append(printable(item.name, _MAX_NAME_LENGTH))
        reasons[key_on(model, item)] = reason
    lines = (
        sentences(tr(_SUBJECTS[kind], names=_listed(each)), tr(reason.words))
        for (kind, reason), each in names.items()
    )
    return Notice("\n".join(lines), Record(1, reasons)) if reasons else None


def _listed(names: list[str]) -> str:
    shown, more = tr(", ").join(names[:_NAMES_SHOWN]), len(names) - _NAMES_SHOWN
    return tr("{names} and {count} more", names=shown, count=more) if more > 0 else shown
