"""What the plugin and this package must agree on. Both read the same file."""

import msgspec

from siwc_desktop.core.resources import RESOURCES


class Limit(msgspec.Struct, frozen=True):
    default: int
    maximum: int


class Contract(msgspec.Struct, frozen=True, rename="camel"):
    protocol: int
    route: str
    #: The one DSH version on which the compaction backend loads.
    compaction_dsh: str
    summary_limits: dict[str, Limit]
    max_line_bytes: int
    handshake_timeout_ms: int
    #: The only variables that the bridge inherits.
    environment: tuple[str, ...]


CONTRACT = msgspec.json.decode((RESOURCES / "dsh-plugin" / "contract.json").read_bytes(), type=Contract)
