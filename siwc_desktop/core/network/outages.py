"""Tells an outage from a wrong setting: only a route that has worked for this data folder is waited for."""

from contextlib import suppress
from pathlib import Path

import msgspec

from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.network.routes import Reason, Route

_REMEMBERED_ROUTES = 32


class _Stored(msgspec.Struct, frozen=True, rename="camel"):
    version: int = 1
    worked_routes: tuple[str, ...] = ()


class WorkedRoutes:
    def __init__(self, path: Path | None) -> None:
        """Without a `path`, only this process's answers count."""
        self._file = path and Document(path, _Stored())
        #: Each `Route.way` that has answered in this process.
        self.answered: set[str] = set()
        self._names: set[str] = set()

    def note_answer(self, route: Route) -> bool:
        """Whether that is news, which `save` must be given."""
        self.answered.add(route.way)
        is_news = _name(route) not in self._names
        self._names.add(_name(route))
        return is_news

    async def save(self, route: Route) -> None:
        def add(stored: _Stored) -> _Stored:
            return _Stored(1, (*stored.worked_routes, _name(route))[-_REMEMBERED_ROUTES:])

        with suppress(SiwcError):  # The next process tries again.
            if self._file and _name(route) not in self._file.read().worked_routes:
                await self._file.update(add)

    def has_worked(self, route: Route) -> bool:
        with suppress(SiwcError):  # Then the failure is only reported sooner.
            if self._file and _name(route) in self._file.read().worked_routes:
                return True
        return _name(route) in self._names


def _name(route: Route) -> str:
    # A proxy program that restarts often turns the system's proxy off for a moment, or moves it.
    return "system" if route.reason is Reason.SYSTEM else route.way
