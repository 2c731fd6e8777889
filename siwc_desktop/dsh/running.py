"""Whether a running DSH has yet to load a change. Its bridge stamps what was on disk when DSH loaded it."""

from enum import StrEnum
from pathlib import Path

from siwc_desktop import __version__
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.usage.live import Process


class Restart(StrEnum):
    APP = "app"

    @property
    def explanation(self) -> str:
        return tr(_EXPLANATIONS[self])


_EXPLANATIONS = {
    Restart.APP: N_("SIWC Desktop was updated after this DSH started."),
}


def runs(process: Process, dsh_home: Path, profile: str) -> bool:
    """Whether `process` is the bridge of that profile."""
    host = process.host
    if host is None or host.dsh_home is None or host.profile != profile:
        return False
    return Path(host.dsh_home).resolve() == dsh_home.resolve()


def restart_reasons(process: Process) -> tuple[Restart, ...]:
    return (Restart.APP,) if process.host and process.app_version != __version__ else ()
