"""Sends a request with its PDFs, and again without those that the service will not take.

The service does not say which file it refuses, and some refusals do not mention files at all. So a file is
blamed only once the same request is accepted without it. That is remembered while the process lives.
"""

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.catalog.catalogs import Catalogs
from siwc_desktop.core.responses.reply.chunks import Stream
from siwc_desktop.core.responses.request import pdfs
from siwc_desktop.core.responses.request.conversation import AttachedFile, Request
from siwc_desktop.core.responses.request.pdfs import Outcome, Reason
from siwc_desktop.core.responses.request.projection import prepare

#: Gives the file with this attachment ID as base64, or nothing if it cannot be read.
Read = Callable[[str], Awaitable[bytes]]

#: The full budget of three conversations, as base64.
_KEPT_BYTES = 33 << 20
_REMEMBERED_FILES = 4096
_REFUSALS = {
    Code.FILE_REFUSED: Reason.REFUSED,
    Code.REQUEST_REFUSED: Reason.REFUSED,
    Code.IMAGE_REFUSED: Reason.REFUSED,
    Code.CAPABILITY_UNSUPPORTED: Reason.UNSUPPORTED,
    Code.CONTEXT_WINDOW_EXCEEDED: Reason.TOO_LONG,
    Code.REQUEST_TOO_LARGE: Reason.REQUEST_TOO_LARGE,
}
#: DSH retries these, and they usually pass. But an odd file or a slow upload can cause them every time.
_FAILURES = (Code.SERVICE_UNAVAILABLE, Code.RESPONSE_FAILED, Code.TIMEOUT, Code.CONNECTION_LOST)
_FAILURES_BEFORE_BLAME = 3
#: Each try uploads the other files, so more than this many are left out together.
_MOST_TRIED_SINGLY = 4


@dataclass
class _Record:
    """How one attachment has fared with one account and model."""

    accepted: bool = False
    failures: int = 0
    left_out: Reason | None = None

    def note_success(self, outcome: Outcome, blame: Reason | None) -> None:
        # A file that the service has read is not damaged, so the refusal may have had another cause.
        if not (self.accepted and blame is Reason.REFUSED):
            self.left_out = self.left_out or blame
        self.accepted = not isinstance(outcome, Reason)


Records = dict[AttachedFile, _Record]
LeftOut = dict[AttachedFile, Reason]


class Attachments:
    def __init__(self, accounts: Document[Accounts], catalogs: Catalogs) -> None:
        self._accounts = accounts
        self._catalogs = catalogs
        #: Both have the least recently used first.
        self._encoded: OrderedDict[str, msgspec.Raw] = OrderedDict()
        self._records: OrderedDict[tuple[str | None, str, AttachedFile], _Record] = OrderedDict()

    async def stream(self, request: Request, read: Read, send: Callable[[Request], Stream]) -> Stream:
        prepared = list(map(prepare, request.messages))
        files = pdfs.pdfs_in(prepared) if request.holds_conversation else []
        account_id = self._accounts.read().active_id
        records = {file: self._record(account_id, request.model, file) for file in files}
        left_out: LeftOut = {}
        # `send` meets the same error, and there it is recorded, or waited out if it is an outage.
        with suppress(SiwcError):
            if files and "image" not in (await self._catalogs.model(request.model)).inputs:
                left_out = dict.fromkeys(files, Reason.TEXT_ONLY)
        tries: list[LeftOut] | None = None
        while True:
            outcomes = await self._choose(records, left_out, read)
            messages = pdfs.with_pdfs(prepared, outcomes)
            async with aclosing(send(replace(request, messages=messages))) as stream:
                try:
                    first = await anext(stream)
                except SiwcError as error:
                    if tries is None:
                        tries = _tries_after(error, records, outcomes)
                    elif error.code not in _REFUSALS:
                        raise
                    if not tries:
                        raise
                    left_out = tries.pop(0)
                    continue
                for file, record in records.items():
                    record.note_success(outcomes[file], left_out.get(file))
                yield first
                async for chunks in stream:
                    yield chunks
                return

    async def _choose(self, records: Records, left_out: LeftOut, read: Read) -> dict[AttachedFile, Outcome]:
        """A file that is past the budget, or was refused, is not even read."""
        outcomes: dict[AttachedFile, Outcome] = {}
        chosen: dict[str, msgspec.Raw] = {}
        room = pdfs.MAX_TOTAL_BYTES
        for file, record in records.items():
            outcome = record.left_out or left_out.get(file) or chosen.get(file.attachment_id)
            if outcome is None and file.bytes > min(room, pdfs.MAX_FILE_BYTES):
                outcome = Reason.TOO_LARGE if file.bytes > pdfs.MAX_FILE_BYTES else Reason.NO_ROOM
            elif outcome is None:
                outcome = await self._load(file, read)
                if isinstance(outcome, Reason):
                    record.left_out = outcome
                else:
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

    def _record(self, account_id: str | None, model: str, file: AttachedFile) -> _Record:
        key = (account_id, model, file)
        record = self._records[key] = self._records.pop(key, _Record())
        if len(self._records) > _REMEMBERED_FILES:
            self._records.popitem(last=False)
        return record


def _tries_after(error: SiwcError, records: Records, outcomes: dict[AttachedFile, Outcome]) -> list[LeftOut]:
    """What to leave out at each further try: each new file alone, the largest first, then more and more."""
    inline = [file for file in records if not isinstance(outcomes[file], Reason)]
    if not inline:
        return []
    known = {file.attachment_id for file in inline if records[file].accepted}
    new = [file for file in sorted(inline, key=lambda each: -each.bytes) if file.attachment_id not in known]
    # These would take the place of any that are left out.
    everything = inline + [file for file in records if outcomes[file] is Reason.NO_ROOM]
    reason = _REFUSALS.get(error.code)
    if reason is Reason.UNSUPPORTED:
        groups = [everything]
    elif reason:
        singly = [[file] for file in new] if len(new) <= _MOST_TRIED_SINGLY else []
        groups = [*singly, new, everything]
    elif _may_be_about_a_file(error) and _failed_too_often([records[file] for file in new]):
        reason, groups = Reason.KEPT_FAILING, [new]
    else:
        return []
    distinct = dict.fromkeys(frozenset(file.attachment_id for file in group) for group in groups if group)
    return [{file: reason for file in everything if file.attachment_id in ids} for ids in distinct]


def _may_be_about_a_file(error: SiwcError) -> bool:
    """A service that says it is busy would fail any request, and must not get another at once."""
    return error.code in _FAILURES and error.status != 503 and not error.retry_after_ms


def _failed_too_often(records: list[_Record]) -> bool:
    for record in records:
        record.failures += 1
    return any(record.failures % _FAILURES_BEFORE_BLAME == 0 for record in records)
