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
    READY = "ready"


class PluginState(StrEnum):
    NOT_INSTALLED = "not-installed"
    INSTALLED = "installed"
    #: Installing it again fixes that.
    STALE = "stale"
    LINKED = "linked"


class PresetState(StrEnum):
    """What writes a preset's summaries. The values appear in `siwc compaction status --json`."""

    #: DSH's backend, whose summaries the plugin handles.
    AUTOMATIC = "automatic"
    #: Automatic once the plugin is installed.
    NEEDS_PLUGIN = "needs-plugin"
    BUNDLE = "repaired"
    #: The bundle, but DSH's own preset has changed since the bundle copied it.
    STALE = "stale"
    #: Our backend, named by the user rather than by our bundle.
    OWN_ROW = "own-row"
    OTHER_ENGINE = "other-engine"
    #: Its rows do not show which backend runs.
    UNKNOWN = "unknown"
    #: The preset does not compact at all.
    UNUSED = "unused"
    #: It names our backend, which does not load.
    BROKEN = "broken"
