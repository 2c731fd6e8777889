"""Why a step paid again for input that the service's cache could have held."""

from enum import StrEnum
from typing import NamedTuple


class MissCause(StrEnum):
    """What changed since the conversation's last step. Of several, the first is named."""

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
    #: Nothing changed, and little time passed.
    UNKNOWN = "unknown"


class Miss(NamedTuple):
    cause: MissCause
    #: Input that the last step had sent too, or that took its place, and that was not read from the cache.
    tokens: int
