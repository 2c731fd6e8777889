"""The differences between two sets of settings, in words. A setting with no title here shows its key."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.i18n import LANGUAGES, N_, tr
from siwc_desktop.base.text import printable
from siwc_desktop.core.policy.declarations import COMPACT_AT, SETTINGS, Section
from siwc_desktop.core.policy.values import to_typed
from siwc_desktop.core.settings import Settings
from siwc_desktop.core.transfer.file import with_password_stamp

#: The keys that lead to a value in settings.json.
_Keys = tuple[str, ...]

_MAX_LENGTH = 300
#: `*` stands for a model's slug.
_TITLES = {
    "network.route": N_("Proxy type"),
    "network.proxyHost": N_("Proxy host"),
    "network.proxyPort": N_("Proxy port"),
    "network.proxyUser": N_("Proxy user name"),
    "network.caFile": N_("Extra CA file"),
    "network.transport": N_("Transport"),
    "language": N_("Language"),
    "appearance": N_("Appearance"),
    "recordUsage": N_("Record usage"),
    "tray": N_("Tray icon"),
    "notifications": N_("Notifications"),
    "notifyStopped": N_("Notify when a task stops"),
    "notifyNeedsYou": N_("Notify when a task needs you"),
    "notifyFinished": N_("Notify when a long task finishes"),
    "saver.compaction": N_("Saver: compact earlier"),
    "saver.ownCompactAtTokens": N_("Compact at, when the saver is off"),
    "saver.verbosity": N_("Saver: shorter answers"),
    "saver.titles": N_("Saver: cheaper model for titles"),
    "saver.searches": N_("Saver: cheaper model for web searches"),
    "saver.reviews": N_("Saver: cheaper model for auto-review"),
    "contextOverrides.*": N_("Context size"),
    "models.*.effort": N_("Reasoning effort"),
    "models.*.verbosity": N_("Verbosity"),
    "models.*.added": N_("Added model"),
}
_BY_MODEL = ("contextOverrides", "models")
_CHOICES = {
    "network.route": {"system": N_("System"), "direct": N_("Direct"), "http": "HTTP", "socks5": "SOCKS5"},
    "network.transport": {"http": "HTTP", "websocket": "WebSocket"},
    "language": {"system": N_("Same as the system"), **LANGUAGES},
    "appearance": {"system": N_("Same as the system"), "light": N_("Light"), "dark": N_("Dark")},
}


class Change(NamedTuple):
    keys: _Keys
    #: None where the setting is not set.
    old: object
    new: object

    @property
    def key(self) -> str:
        return ".".join(self.keys)

    @property
    def title(self) -> str:
        first, *rest = self.keys
        if first in set(Section):
            return tr(SETTINGS[rest[0]].title)
        if first in _BY_MODEL and (title := _TITLES.get(".".join((first, "*", *rest[1:])))):
            return f"{printable(rest[0], _MAX_LENGTH)} · {tr(title)}"
        return tr(_TITLES[self.key]) if self.key in _TITLES else printable(self.key, _MAX_LENGTH)

    def in_words(self, value: object) -> str:
        if value is None and self.keys[0] in set(Section):
            return tr("Default ({value})", value=self.in_words(SETTINGS[self.keys[1]].default))
        if choice := _CHOICES.get(self.key, {}).get(str(value or "system")):
            return tr(choice)
        if value is None:
            return tr("Not set") if self.keys[0] in ("network", *_BY_MODEL) else tr("Default")
        if isinstance(value, bool):
            return tr("On") if value else tr("Off")
        if isinstance(value, int) and self.keys[0] in set(Section):
            return to_typed(SETTINGS[self.keys[1]], value)
        if isinstance(value, int) and self.keys[0] == "saver":
            return to_typed(COMPACT_AT, value)
        if isinstance(value, dict):
            return printable(", ".join(f"{key}={each}" for key, each in value.items()), _MAX_LENGTH) or tr(
                "On"
            )
        return printable(str(value), _MAX_LENGTH)


def differences(before: Settings, after: Settings) -> list[Change]:
    """The network's come first, as they decide who can see a request."""
    whole = (replace(with_password_stamp(each, ""), stored_saver=each.saver) for each in (before, after))
    old, new = (dict(_values((), each)) for each in whole)
    found = (Change(keys, old.get(keys), new.get(keys)) for keys in old | new)
    return sorted(
        (each for each in found if each.old != each.new), key=lambda each: each.keys[0] != "network"
    )


def _values(keys: _Keys, value: object) -> Iterator[tuple[_Keys, object]]:
    """Each value that is set. A model's setting is one value, however it is built."""
    if isinstance(value, msgspec.Struct) and len(keys) < 3:
        value = dict(zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True))
    if isinstance(value, dict) and len(keys) < 3:
        for key, inner in value.items():
            yield from _values((*keys, key), inner)
    elif keys[0] != "network" or value:
        yield keys, msgspec.to_builtins(value)
