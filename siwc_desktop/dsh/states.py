"""The named states. Pages need them before YAML is loaded, so this module imports nothing else of ours."""

from enum import StrEnum


class ProfileState(StrEnum):
    """A profile's overall state. Every page and command reports from it."""

    UNREADABLE = "unreadable"
    NOT_INSTALLED = "not-installed"
    #: The plugin is installed, but something else in the profile or in DSH stops it from working.
    BLOCKED = "blocked"
    #: The plugin needs an update.
    STALE = "stale"
    LINKED = "linked"
    #: Chat works, but long sessions cannot compact.
    NOT_REPAIRED = "not-repaired"
    READY = "ready"

    @property
    def connected(self) -> bool:
        return self in (ProfileState.NOT_REPAIRED, ProfileState.READY)


class PluginState(StrEnum):
    NOT_INSTALLED = "not-installed"
    INSTALLED = "installed"
    #: Installing it again fixes that.
    STALE = "stale"
    LINKED = "linked"


class Operation(StrEnum):
    INSTALL = "install"
    UPDATE = "update"
    UNINSTALL = "uninstall"


class PresetState(StrEnum):
    REPAIRED = "repaired"
    NOT_REPAIRED = "not-repaired"
    #: A layer above our bundle replaces the preset.
    OVERRIDDEN = "overridden"
    #: Repaired, but DSH's own preset has changed since the bundle copied it.
    STALE = "stale"
    #: The preset does not compact at all.
    UNUSED = "unused"
