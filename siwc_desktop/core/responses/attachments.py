"""Reads the attached PDFs that a request has room for, and keeps the latest ones."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping

import msgspec

from siwc_desktop.core.responses.request import pdfs
from siwc_desktop.core.responses.request.conversation import AttachedFile
from siwc_desktop.core.responses.request.omissions import Reason
from siwc_desktop.core.responses.request.pdfs import Outcome

#: Gives the file with this attachment ID as base64, or nothing if it cannot be read.
Read = Callable[[str], Awaitable[bytes]]
#: The files, the most wanted first, each with the reason if it is already known to be left out.
Wanted = Mapping[AttachedFile, Reason | None]

#: The full budget of three conversations, as base64.
_KEPT_BYTES = 33 << 20


class Attachments:
    def __init__(self) -> None:
        #: The least recently used first.
        self._encoded: OrderedDict[str, msgspec.Raw] = OrderedDict()

    async def choose(self, read: Read, wanted: Wanted) -> dict[AttachedFile, Outcome]:
        """A file that is past the budget, or is left out, is not even read."""
        outcomes: dict[AttachedFile, Outcome] = {}
        chosen: dict[str, msgspec.Raw] = {}
        room = pdfs.MAX_TOTAL_BYTES
        for file, reason in wanted.items():
            outcome = reason or chosen.get(file.attachment_id)
            if outcome is None and file.bytes > min(room, pdfs.MAX_FILE_BYTES):
                outcome = Reason.TOO_LARGE if file.bytes > pdfs.MAX_FILE_BYTES else Reason.NO_ROOM
            elif outcome is None:
                outcome = await self._load(file, read)
                if not isinstance(outcome, Reason):
                    chosen[file.attachment_id] = outcome
                    room -= file.bytes
            outcomes[file] = outcome
        return outcomes

    async def _load(self, file: AttachedFile, read: Read) -> Outcome:
        if not file.bytes:
            return Reason.NOT_A_PDF
        data = self._encoded.pop(file.attachment_id, None) or pdfs.encode_pdf(await read(file.attachment_id))
        if not isinstance(data, Reason):
            self._encoded[file.attachment_id] = data
            while sum(map(len, self._encoded.values())) > _KEPT_BYTES:
                self._encoded.popitem(last=False)
        return data
