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
        unsent = {
            file: reason or Reason.TOO_LARGE
            for file, reason in wanted.items()
            if reason or file.bytes > pdfs.MAX_FILE_BYTES
        }
        while True:
            files = [file for file in wanted if file not in unsent]
            fitting = pdfs.with_room(files)
            loaded = {file: await self._load(file, read) for file in files if file.attachment_id in fitting}
            # One that cannot be sent leaves its room to the others.
            if not (failed := {file: each for file, each in loaded.items() if isinstance(each, Reason)}):
                return {file: unsent.get(file) or loaded.get(file, Reason.NO_ROOM) for file in wanted}
            unsent |= failed

    async def _load(self, file: AttachedFile, read: Read) -> Outcome:
        if not file.bytes:
            return Reason.NOT_A_PDF
        data = self._encoded.pop(file.attachment_id, None) or pdfs.encode_pdf(await read(file.attachment_id))
        if not isinstance(data, Reason):
            self._encoded[file.attachment_id] = data
            while sum(map(len, self._encoded.values())) > _KEPT_BYTES:
                self._encoded.popitem(last=False)
        return data
