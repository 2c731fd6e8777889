"""What the ledger keeps of one attempt. `Entry` is the allowlist: there is no field for anything else."""

from enum import StrEnum
from typing import NamedTuple

from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.usage.misses import Miss

#: The outcomes that are no failure. Any other outcome is an error code.
OK = "OK"
CANCELLED = "CANCELLED"


class Purpose(StrEnum):
    CHAT = "chat"
    COMPACTION = "compaction"
    #: Any but the last piece of a history that is summarized in several. Only the last is the checkpoint.
    COMPACTION_PIECE = "compaction-piece"
    TITLE = "session-title"
    SEARCH = "web-search"
    #: Sent by the window or a command, not by DSH.
    CHECK = "check"
    #: Auto-review, and the calls of other DSH plugins.
    OTHER = "other"

    @classmethod
    def _missing_(cls, value: object) -> "Purpose":
        return cls.OTHER

    @property
    def label(self) -> str:
        return tr(_PURPOSES[self])


_PURPOSES = {
    Purpose.CHAT: N_("Chat"),
    Purpose.COMPACTION: N_("Compaction"),
    Purpose.COMPACTION_PIECE: N_("Part of a compaction"),
    Purpose.TITLE: N_("Session title"),
    Purpose.SEARCH: N_("Web search"),
    Purpose.CHECK: N_("Test request"),
    Purpose.OTHER: N_("Other calls"),
}

#: In a profile's place for a request of the window or a command. No profile's name has a slash.
OWN_PROFILE = "/siwc"


def profile_label(profile: str) -> str:
    """The name is empty if the plugin reported none."""
    return "SIWC Desktop" if profile == OWN_PROFILE else profile or tr("Unknown profile")


class Entry(NamedTuple):
    #: When the attempt ended, in seconds since the epoch.
    at: float
    #: The account's random ID. Empty if none could be used.
    account: str
    model: str
    profile: str
    purpose: Purpose
    outcome: str = OK
    #: How often it was sent: 0 if it failed before that, and 2 if it went again with a renewed token.
    requests: int = 1
    #: All input, the cached part included.
    input_tokens: int = 0
    cached_tokens: int = 0
    #: All output, the reasoning included.
    output_tokens: int = 0
    reasoning_tokens: int = 0
    miss: Miss | None = None
