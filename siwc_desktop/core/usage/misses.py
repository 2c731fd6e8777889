"""Why a step paid again for input that the service's cache could have held."""

from enum import StrEnum
from typing import NamedTuple

from siwc_desktop.base.i18n import N_, tr


class MissCause(StrEnum):
    """What changed since the conversation's last step."""

    ACCOUNT = "account"
    MODEL = "model"
    #: Or the verbosity.
    EFFORT = "effort"
    COMPACTION = "compaction"
    TOOLS = "tools"
    #: Old images or PDFs were dropped.
    IMAGES = "images"
    #: DSH or a plugin rewrote an earlier message, as when it shortens old tool results.
    EDIT = "edit"
    PAUSE = "pause"
    #: The cache is reported to follow a WebSocket.
    SOCKET = "socket"
    #: Nothing changed, and little time passed.
    UNKNOWN = "unknown"

    @classmethod
    def _missing_(cls, value: object) -> "MissCause":
        """A later version may have stored it."""
        return cls.UNKNOWN

    @property
    def label(self) -> str:
        return tr(_LABELS[self])


_LABELS = {
    MissCause.ACCOUNT: N_("The account changed"),
    MissCause.MODEL: N_("The model changed"),
    MissCause.EFFORT: N_("The effort or verbosity changed"),
    MissCause.COMPACTION: N_("The history was compacted"),
    MissCause.TOOLS: N_("The tools changed"),
    MissCause.IMAGES: N_("Old images or PDFs were dropped"),
    MissCause.EDIT: N_("An earlier message changed"),
    MissCause.PAUSE: N_("The cache expired in a pause"),
    MissCause.SOCKET: N_("The WebSocket connection changed"),
    MissCause.UNKNOWN: N_("No known cause"),
}


class Miss(NamedTuple):
    cause: MissCause
    #: Input that the last step had sent too, or that took its place, and that was not read from the cache.
    tokens: int
