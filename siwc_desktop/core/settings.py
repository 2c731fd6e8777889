"""The settings file. An invalid one is never saved, never overwritten, and never replaced by the defaults."""

from collections.abc import Callable
from enum import StrEnum
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import (
    COMPACT_AT,
    SAVER_COMPACT_AT,
    TIMING,
    Policy,
    Section,
    Value,
    by_section,
    resolve,
)
from siwc_desktop.core.policy.rules import PolicyEdit, Validation, entries_of, review
from siwc_desktop.core.policy.values import InvalidValue, read_value

Language = Literal["system", "en", "zh_CN"]
Appearance = Literal["system", "light", "dark"]


class RouteMode(StrEnum):
    SYSTEM = "system"
    DIRECT = "direct"
    HTTP = "http"
    SOCKS5 = "socks5"

    @property
    def is_manual(self) -> bool:
        return self in (RouteMode.HTTP, RouteMode.SOCKS5)


class TransportMode(StrEnum):
    HTTP = "http"
    WEBSOCKET = "websocket"


class NetworkSettings(Struct, frozen=True, rename="camel", omit_defaults=True, forbid_unknown_fields=True):
    route: RouteMode = RouteMode.SYSTEM
    #: The manual proxy is remembered while another route is chosen.
    proxy_host: str = ""
    proxy_port: Annotated[int, Meta(ge=0, le=65535)] = 0
    proxy_user: str = ""
    #: The password is in the vault. This random stamp changes with it, so other processes know to reread it.
    password_stamp: str = ""
    #: Certificates to trust besides those of the operating system.
    ca_file: str = ""
    transport: TransportMode = TransportMode.HTTP


class AddedModel(Struct, frozen=True, rename="camel", omit_defaults=True, forbid_unknown_fields=True):
    context_window: Annotated[int, Meta(gt=0)] | None = None
    #: What the model took in its test request.
    images: bool = False
    reasoning: bool = False
    verbosity: bool = False


class ModelChoices(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    #: Any text, because the levels that a model offers change with the catalog.
    effort: str | None = None
    verbosity: str | None = None
    #: Set for a model that the catalog omitted.
    added: AddedModel | None = None


class Saver(Struct, frozen=True, rename="camel", omit_defaults=True, forbid_unknown_fields=True):
    """Which parts are on. The rules are in `catalog/saver.py`."""

    compaction: bool = False
    #: What the user had set before that part replaced it.
    own_compact_at_tokens: int | None = None
    verbosity: bool = False
    titles: bool = False
    searches: bool = False
    reviews: bool = False

    @property
    def compact_at_tokens(self) -> int:
        """The saver never compacts later than the user would."""
        return min(self.own_compact_at_tokens or SAVER_COMPACT_AT, SAVER_COMPACT_AT)

    def __post_init__(self) -> None:
        """A value that the policy refuses could never be given back."""
        if isinstance(value := read_value(COMPACT_AT, self.own_compact_at_tokens or 0), InvalidValue):
            raise ValueError(f"ownCompactAtTokens: {value.rule}")


class Settings(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True, dict=True):
    version: int = 1
    #: The sections hold only the keys that are set, because unset differs from set to the default.
    request_policy: dict[str, Any] = {}
    limits: dict[str, Any] = {}
    connection: dict[str, Any] = {}
    compaction: dict[str, Any] = {}
    context_overrides: dict[str, Annotated[int, msgspec.Meta(gt=0)]] = {}
    #: By slug.
    models: dict[str, ModelChoices] = {}
    network: NetworkSettings = msgspec.field(default_factory=NetworkSettings)
    language: Language = "system"
    appearance: Appearance = "system"
    record_usage: bool = True
    tray: bool = False
    #: While it is off, so are the three below.
    notifications: bool = True
    notify_stopped: bool = True
    notify_needs_you: bool = True
    notify_finished: bool = True
    #: Left out while every part is off, because released versions refuse a key that they do not know.
    stored_saver: Saver | UnsetType = msgspec.field(default=UNSET, name="saver")

    @property
    def saver(self) -> Saver:
        saver = Saver() if self.stored_saver is UNSET else self.stored_saver
        if saver.compaction and self.policy.compact_at_tokens == saver.compact_at_tokens:
            return saver
        # Another value is the user's newer choice, which turning the saver off must not undo.
        return replace(saver, compaction=False, own_compact_at_tokens=None)

    @cached_property
    def policy_values(self) -> dict[str, Value]:
        """What is set in any section, with durations and sizes as numbers."""
        return self._review().accepted()

    @cached_property
    def policy(self) -> Policy:
        return resolve(self.policy_values)

    def with_policy(self, values: dict[str, Any]) -> "Settings":
        """These settings with exactly `values` set. Raises POLICY_INVALID."""
        sections = by_section(review(entries_of(values)).accepted())
        changed = replace(
            self,
            request_policy=sections[Section.REQUEST_POLICY],
            limits=sections[Section.LIMITS],
            connection=sections[Section.CONNECTION],
            compaction=sections[Section.COMPACTION],
        )
        return changed.with_saver(changed.saver)

    def with_saver(self, saver: Saver) -> "Settings":
        return replace(self, stored_saver=UNSET if saver == Saver() else saver)

    def with_timing(self, on: bool) -> "Settings":
        others = {key: value for key, value in self.policy_values.items() if key != TIMING.key}
        return self.with_policy(others | {TIMING.key: True} if on else others)

    def _review(self) -> Validation:
        sections = {
            Section.REQUEST_POLICY: self.request_policy,
            Section.LIMITS: self.limits,
            Section.CONNECTION: self.connection,
            Section.COMPACTION: self.compaction,
        }
        return review(
            {(name.value, key): raw for name, held in sections.items() for key, raw in held.items()}
        )


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._document = Document(path, Settings(), Code.SETTINGS_INVALID)
        self._last_good: Settings | None = None

    def read(self) -> Settings:
        """What the file holds now: the same object while it is unchanged. Raises SETTINGS_INVALID."""
        try:
            stored = self._document.read()
        except SiwcError as error:
            raise SiwcError(Code.SETTINGS_INVALID, error.message, error.next_step) from None
        self._last_good = self._checked(stored)
        return stored

    def current(self) -> Settings:
        """Like `read`, but a process that has seen good settings keeps them while the file is broken."""
        try:
            return self.read()
        except SiwcError:
            if self._last_good is None:
                raise
            return self._last_good

    async def update(self, change: Callable[[Settings], Settings]) -> Settings:
        """Save `change(current)` under the file's lock, if the result is valid."""
        self._last_good = await self._document.update(partial(self._changed, change))
        return self._last_good

    def update_blocking(self, change: Callable[[Settings], Settings]) -> Settings:
        self._last_good = self._document.update_blocking(partial(self._changed, change))
        return self._last_good

    async def edit_policy(self, edit: PolicyEdit) -> dict[str, Value]:
        """Save `edit(the saved values)` as the policy, and return it. Raises POLICY_INVALID."""
        saved = await self.update(
            lambda stored: stored.with_policy(review(edit(stored.policy_values)).accepted())
        )
        return saved.policy_values

    def _changed(self, change: Callable[[Settings], Settings], stored: Settings) -> Settings:
        return _valid(change(self._checked(stored)))

    def _checked(self, stored: Settings) -> Settings:
        try:
            _ = stored.policy
        except SiwcError as error:
            raise SiwcError(
                Code.SETTINGS_INVALID,
                tr("{path} holds an invalid policy.\n{problems}", path=self.path, problems=error.message),
            ) from None
        return stored


def _valid(settings: Settings) -> Settings:
    """What the next reader would get, so that nothing is saved which cannot be loaded."""
    try:
        loaded = msgspec.json.decode(msgspec.json.encode(settings), type=Settings)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise SiwcError(
            Code.SETTINGS_INVALID,
            tr("These settings are invalid: {reason}.", reason=error),
            tr("Nothing was saved. Correct the value, then try again."),
        ) from None
    return loaded.with_policy(loaded.policy_values)
