"""Which attached PDFs go inline, and what the model is told about the others. No I/O.

The choice depends only on the conversation's files, so it stays the same from step to step, and so does the
start of the prompt, which the service caches.
"""

import binascii
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from itertools import groupby

import msgspec
from msgspec.structs import replace

from siwc_desktop.core.responses.request import wire
from siwc_desktop.core.responses.request.conversation import AttachedFile
from siwc_desktop.core.responses.request.omissions import Item, Kind, Reason, key_of
from siwc_desktop.core.responses.request.projection import Prepared, PreparedInput

#: Over HTTP every step uploads the files again. As base64, a request's files fill two thirds of a WebSocket
#: message, which leaves room for a full context of text. `omissions` words both limits.
MAX_FILE_BYTES = 5 << 20
MAX_TOTAL_BYTES = 8 << 20

_SUFFIX = ".pdf"
#: PDF readers look for the header in the first KiB, which is this much base64.
_HEADER_CHARACTERS = 1368
_INCLUDED = wire.InputText.of(
    "[This PDF is included in the conversation, so you do not need a tool to read it.]"
)


#: A file's data URL as JSON, or why it is not sent.
Outcome = msgspec.Raw | Reason


def pdfs_in(message: PreparedInput) -> dict[AttachedFile, Item]:
    """The files that are named as PDFs."""
    return {
        file: Item(Kind.PDF, key_of(file.message_id, file.attachment_id), file.name, file.bytes * 4 // 3)
        for file in message.files.values()
        if file.name.lower().endswith(_SUFFIX)
    }


def with_room(files: Iterable[AttachedFile]) -> set[str]:
    """The IDs of those that fit. `files` has the newest message's first.

    Past the limit, old ones go until half of it is free, because each change loses the service's cache.
    """
    messages = [list(group) for _, group in groupby(files, lambda file: file.message_id)]
    kept: OrderedDict[str, int] = OrderedDict()
    total = 0
    for message in reversed(messages):
        new: dict[str, int] = {}
        for file in message:
            if sum(new.values()) + file.bytes <= MAX_TOTAL_BYTES:
                new[file.attachment_id] = file.bytes
        total += sum(size - kept.pop(name, 0) for name, size in new.items())
        if total > MAX_TOTAL_BYTES:
            while kept and total > MAX_TOTAL_BYTES // 2:
                total -= kept.popitem(last=False)[1]
        kept |= new
    return set(kept)


def encode_pdf(base64: bytes) -> Outcome:
    """`base64` is empty if DSH could not read the file."""
    try:
        start, text = (
            binascii.a2b_base64(base64[:_HEADER_CHARACTERS], strict_mode=True),
            base64.decode("ascii"),
        )
    except ValueError:
        return Reason.UNREADABLE
    if b"%PDF-" not in start:
        return Reason.NOT_A_PDF if start else Reason.UNREADABLE
    # Copied, because msgspec's result keeps the spare room of its buffer.
    return msgspec.Raw(memoryview(msgspec.json.encode(f"data:application/pdf;base64,{text}")).tobytes())


def with_pdfs(messages: list[Prepared], outcomes: Mapping[AttachedFile, Outcome]) -> list[Prepared]:
    """Each file's text, which holds its path, is followed by the file or by the reason why not."""
    sent: set[str] = set()

    def parts_for(file: AttachedFile) -> list[wire.InputPart]:
        outcome = outcomes[file]
        if isinstance(outcome, Reason):
            return [
                wire.InputText.of(
                    f"[This PDF is not included in the conversation. {outcome.words} "
                    "Use a tool on its path if you need its content, and tell the user if that fails.]"
                )
            ]
        if file.attachment_id in sent:
            return [_INCLUDED]
        sent.add(file.attachment_id)
        # The service tells a file's type by its name, in lower case.
        return [
            _INCLUDED,
            wire.InputFile((file.name[: -len(_SUFFIX)] or "file") + _SUFFIX, outcome),
        ]

    def completed(message: Prepared) -> Prepared:
        if not (isinstance(message, PreparedInput) and message.files):
            return message
        parts: list[wire.InputPart] = []
        for index, part in enumerate(message.parts):
            file = message.files.get(index)
            parts += [part, *(parts_for(file) if file and file in outcomes else ())]
        return replace(message, parts=parts)

    return list(map(completed, messages))
