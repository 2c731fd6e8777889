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


class Section(StrEnum):
    REQUEST_POLICY = "requestPolicy"
    LIMITS = "limits"


class ValueKind(Enum):
    DURATION = (1, TIMER_CEILING_MS)
    RETRIES = (0, 5)
    SWITCH = (False, True)
    SIZE = (1, 1024 * MIB)

    def __init__(self, least: int, most: int) -> None:
        self.least = least
        self.most = most


class Topic(StrEnum):
    """The form's headings, in its order."""

    WAITING = N_("Waiting for a reply")
    STREAMING = N_("While the reply streams")
    OTHER = N_("Other")
    SIZES = N_("Size limits")


class About(NamedTuple):
    kind: ValueKind
    topic: Topic
    title: str
    help: str


class Policy(msgspec.Struct, frozen=True, rename="camel"):
    """The policy in force: what is set, and the default for the rest."""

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
        return Section.LIMITS if self.topic is Topic.SIZES else Section.REQUEST_POLICY

    def value_in(self, policy: Policy) -> Value:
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


def resolve(values: dict[str, Value]) -> Policy:
    return Policy(**{SETTINGS[key].attribute: value for key, value in values.items()})  # type: ignore[arg-type]


def by_section(values: dict[str, Value]) -> dict[str, dict[str, Value]]:
    """The stored form of `values`: both sections, each in the order of declaration."""
    return {
        section.value: {
            key: values[key] for key, each in SETTINGS.items() if key in values and each.section is section
        }
        for section in Section
    }
