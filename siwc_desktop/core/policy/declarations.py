"""Each setting is declared here, once. The form, the rules, the commands and the manual follow from it."""

from enum import Enum, StrEnum
from typing import Annotated, NamedTuple

import msgspec

from siwc_desktop.base.i18n import N_

#: A setting's value. Switches are `bool`.
Value = int

#: The longest delay that a JavaScript timer accepts.
TIMER_CEILING_MS = 2**31 - 1
MIB = 1 << 20
#: A lower compaction budget leaves no room beside DSH's prompt, so nearly every step would need a summary.
LEAST_BUDGET_TOKENS = 20_000
#: A lower budget than this saves little more, and compacts more often.
SAVER_COMPACT_AT = 120_000


class Section(StrEnum):
    REQUEST_POLICY = "requestPolicy"
    LIMITS = "limits"
    CONNECTION = "connection"
    COMPACTION = "compaction"


class ValueKind(Enum):
    DURATION = (1, TIMER_CEILING_MS)
    #: A duration that zero turns off.
    WAIT = (0, TIMER_CEILING_MS)
    RETRIES = (0, 5)
    SWITCH = (False, True)
    SIZE = (1, 1024 * MIB)
    #: A count that zero turns off. Any other is at least `LEAST_BUDGET_TOKENS`.
    TOKENS = (0, 100_000_000)

    def __init__(self, least: int, most: int) -> None:
        self.least = least
        self.most = most


class Topic(StrEnum):
    """The form's headings, in its order."""

    WAITING = N_("Waiting for a reply")
    STREAMING = N_("While the reply streams")
    CONNECTION = N_("When the network or ChatGPT is down")
    SUMMARIES = N_("Compaction summaries")
    SIZES = N_("Size limits")
    OTHER = N_("Other")


_SECTION_OF = {
    Topic.CONNECTION: Section.CONNECTION,
    Topic.SUMMARIES: Section.COMPACTION,
    Topic.SIZES: Section.LIMITS,
}


class About(NamedTuple):
    kind: ValueKind
    topic: Topic
    title: str
    help: str


class RecordedPolicy(msgspec.Struct, frozen=True, rename="camel"):
    """The settings that a timing record holds. Its format is fixed, so a new setting goes in `Policy`."""

    response_headers_timeout_ms: Annotated[
        int,
        About(
            ValueKind.DURATION,
            Topic.WAITING,
            N_("Headers timeout"),
            N_("From sending a request until the reply begins."),
        ),
    ] = 60_000
    stream_idle_timeout_ms: Annotated[
        int,
        About(
            ValueKind.DURATION,
            Topic.STREAMING,
            N_("Idle timeout"),
            N_("The longest silence in a reply. Any byte restarts it."),
        ),
    ] = 120_000
    stream_total_timeout_ms: Annotated[
        int,
        About(
            ValueKind.DURATION,
            Topic.STREAMING,
            N_("Total timeout"),
            N_("The whole reply, counted from its headers."),
        ),
    ] = 1_800_000
    catalog_timeout_ms: Annotated[
        int,
        About(
            ValueKind.DURATION,
            Topic.OTHER,
            N_("Model list timeout"),
            N_("Fetching the model list, or reading an error reply."),
        ),
    ] = 15_000
    max_retries: Annotated[
        int,
        About(
            ValueKind.RETRIES,
            Topic.WAITING,
            N_("Retries"),
            N_("Extra attempts that DSH makes after a temporary failure."),
        ),
    ] = 5
    timing: Annotated[
        bool,
        About(
            ValueKind.SWITCH,
            Topic.OTHER,
            N_("Record timing"),
            N_("Keeps each attempt’s times and sizes on this computer, never its content."),
        ),
    ] = False
    max_request_bytes: Annotated[
        int,
        About(
            ValueKind.SIZE,
            Topic.SIZES,
            N_("Request size"),
            N_("The largest request that is sent, images included."),
        ),
    ] = 64 * MIB
    max_event_bytes: Annotated[
        int,
        About(
            ValueKind.SIZE,
            Topic.SIZES,
            N_("Event size"),
            N_("The largest single event in a reply’s stream."),
        ),
    ] = 16 * MIB
    max_output_bytes: Annotated[
        int,
        About(
            ValueKind.SIZE,
            Topic.SIZES,
            N_("Output size"),
            N_("The most output that one reply may hold."),
        ),
    ] = 64 * MIB


class Policy(RecordedPolicy, frozen=True):
    """The policy in force: what is set, and the default for the rest."""

    outage_wait_ms: Annotated[
        int,
        About(
            ValueKind.WAIT,
            Topic.CONNECTION,
            N_("Outage wait"),
            N_("How long a step waits for a fault that may pass. 0 turns waiting off."),
        ),
    ] = 1_800_000
    compact_at_tokens: Annotated[
        int,
        About(
            ValueKind.TOKENS,
            Topic.SUMMARIES,
            N_("Compact at"),
            N_(
                "A session is summarized at this many tokens. 0 leaves it to DSH. A lower number uses less "
                "of your plan, down to about 120,000, but the model works from a summary sooner and more "
                "often. Below about 80,000, summaries cost more than they save."
            ),
        ),
    ] = 200_000
    summary_timeout_ms: Annotated[
        int,
        About(
            ValueKind.DURATION,
            Topic.SUMMARIES,
            N_("Summary timeout"),
            N_("Writing one summary of a long session, with retries but not waits."),
        ),
    ] = 300_000
    max_summary_bytes: Annotated[
        int,
        About(
            ValueKind.SIZE,
            Topic.SUMMARIES,
            N_("Summary size"),
            N_("The largest summary that is accepted, its reasoning included."),
        ),
    ] = 256 << 10

    def recorded(self) -> RecordedPolicy:
        return RecordedPolicy(*(getattr(self, name) for name in RecordedPolicy.__struct_fields__))


class Setting(NamedTuple):
    key: str
    attribute: str
    default: Value
    kind: ValueKind
    topic: Topic
    title: str
    help: str

    @property
    def section(self) -> Section:
        return _SECTION_OF.get(self.topic, Section.REQUEST_POLICY)

    def value_in(self, policy: RecordedPolicy) -> Value:
        value: Value = getattr(policy, self.attribute)
        return value


SETTINGS = {
    field.encode_name: Setting(field.encode_name, field.name, field.default, *field.type.__metadata__[0])
    for field in msgspec.structs.fields(Policy)
}

HEADERS = SETTINGS["responseHeadersTimeoutMs"]
IDLE = SETTINGS["streamIdleTimeoutMs"]
TOTAL = SETTINGS["streamTotalTimeoutMs"]
RETRIES = SETTINGS["maxRetries"]
TIMING = SETTINGS["timing"]
COMPACT_AT = SETTINGS["compactAtTokens"]


def resolve(values: dict[str, Value]) -> Policy:
    return Policy(**{SETTINGS[key].attribute: value for key, value in values.items()})  # type: ignore[arg-type]


def by_section(values: dict[str, Value]) -> dict[str, dict[str, Value]]:
    """The stored form of `values`: every section, each in the order of declaration."""
    return {
        section.value: {
            key: values[key] for key, each in SETTINGS.items() if key in values and each.section is section
        }
        for section in Section
    }
