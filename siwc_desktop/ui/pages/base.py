"""What every page has: hooks, tasks, and one way to show an error."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from pathlib import Path
from typing import Any, Protocol

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from siwc_desktop.base.codes import Action, Code, Deadline
from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import USAGE_URL, Place, Reader
from siwc_desktop.core.accounts.status import Severity
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind
from siwc_desktop.ui.kit.feedback import Notice, StateView, announce
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.layout import clear
from siwc_desktop.ui.kit.tasks import Tasks
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.context import Context
from siwc_desktop.ui.pages.frame import PageFrame
from siwc_desktop.ui.pages.registry import PAGES

TONES = {
    Severity.SUCCESS: Tone.SUCCESS,
    Severity.NEUTRAL: Tone.NEUTRAL,
    Severity.WARNING: Tone.WARNING,
    Severity.ERROR: Tone.DANGER,
}
#: The page that each action leads to.
_DESTINATIONS = {
    Action.ACCOUNT: "account",
    Action.HARNESS: "harness",
    Action.COMPACTION: "compaction",
    **dict.fromkeys((Action.NETWORK, Action.ENTER_PROXY, Action.ENTER_PASSWORD), "network"),
}
#: A busy model passes these on a network that works.
_REPLY_DEADLINES = (Deadline.HEADERS, Deadline.STREAM_TOTAL)


class Shell(Protocol):
    """What a page needs from the window."""

    context: Context
    #: The parent widget of the pages.
    stage: QWidget
    painted: asyncio.Event
    #: Set once the network and keyring code is imported. Wait for it before using that code.
    warmed: asyncio.Event

    def go(self, name: str, then: Callable[[Any], object] | None = None) -> None: ...
    def toast(self, text: str) -> None: ...
    def notice_changes(self) -> None: ...
    def open_data_folder(self) -> None: ...


class Page(PageFrame):
    """Subclasses override the hooks: `build` and `refresh` always, the others as needed."""

    def __init__(self, shell: Shell, name: str) -> None:
        super().__init__(shell.stage, tr(PAGES[name].title))
        self.shell = shell
        self.name = name
        self.provider = shell.context.provider
        self.harness = shell.context.harness
        self.environ = shell.context.environ
        self.error: SiwcError | None = None
        #: A page clears it while the user waits for its content. Background start-up work then waits too.
        self.ready = asyncio.Event()
        self.ready.set()
        #: True while a thread changes DSH. The window then stays open, to show the result.
        self.changing = False
        self._tasks = Tasks()
        self._broken: StateView | None = None
        self.build()
        if self.scrolls:
            self.body.addStretch(1)

    def build(self) -> None:
        """Create the widgets, once. Read nothing here."""

    def refresh(self) -> None:
        """Draw the stored state: on showing, and after any process changes it. It may raise SiwcError."""

    def shown(self) -> None:
        """The page came into view, and was refreshed."""

    def hidden(self) -> None:
        """The page left the view, or the window is closing."""

    async def may_leave(self) -> bool:
        """Asked before another page is shown or the window closes."""
        return True

    def reload(self) -> None:
        """The user pressed the Refresh shortcut."""
        self.redraw()

    def focus_search(self) -> None:
        """The user pressed the Find shortcut."""

    def open_path(self, path: Path) -> None:
        """Take a bundle that was named on the command line or dropped on the window."""

    def go(self, page: str, then: Callable[[Any], object] | None = None) -> None:
        self.shell.go(page, then)

    def toast(self, text: str) -> None:
        self.shell.toast(text)

    def copy(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self.toast(tr("Copied"))

    def open_url(self, url: str) -> None:
        if not self.shell.context.open_url(url):
            QGuiApplication.clipboard().setText(url)
            self.toast(tr("No browser could be opened, so the link was copied"))

    def manage_usage_button(self, kind: Kind = Kind.LINK) -> Button:
        return Button(tr("Manage usage"), lambda: self.open_url(USAGE_URL), kind, icon="external")

    def run(
        self,
        work: Coroutine[Any, Any, object],
        *,
        busy: Iterable[QWidget] = (),
        retry: Handler | None = None,
        on_error: Callable[[SiwcError], object] | None = None,
    ) -> asyncio.Task[None]:
        """Start `work` with `busy` disabled. Its SiwcError goes to `on_error`, or else above the content."""
        disabled = tuple(busy)

        def finish(task: asyncio.Task[None]) -> None:
            for widget in filter(isValid, disabled):
                widget.setEnabled(True)
            self.shell.notice_changes()

        for widget in disabled:
            widget.setEnabled(False)
        task = self._tasks.start(work, on_error or (lambda error: self.show_error(error, retry)))
        task.add_done_callback(finish)
        return task

    async def probe_secret_store(self, *, unlock: bool = False) -> None:
        await self.shell.warmed.wait()
        await self.provider.probe_secret_store(unlock=unlock)

    def save_setting(self, save: Callable[[], Awaitable[None]]) -> None:
        """The page is drawn again after a failure too, so that the control shows what is saved."""

        async def work() -> None:
            self.clear_error()
            try:
                await save()
            finally:
                self.redraw()

        self.run(work())

    async def aclose(self) -> None:
        """Cancel the page's tasks and wait for them."""
        await self._tasks.aclose()

    def redraw(self) -> None:
        """Call `refresh`. If a file cannot be read, the error takes the content's place until it can."""
        try:
            self.refresh()
        except SiwcError as error:
            self._content.hide()
            self._broken = self._broken or self._add_broken_state()
            folder = Button(tr("Open data folder"), self.shell.open_data_folder, icon="folder")
            self.show_failure(self._broken, error, self.redraw, folder)
            self._broken.title.setText(tr("A file needs your attention"))
        else:
            if self._broken:
                self._broken.hide()
                self._content.show()

    def show_error(self, error: SiwcError, retry: Handler | None = None, *actions: QWidget) -> Notice:
        """Show `error` above the content, until it is dismissed, retried or cleared."""

        def again() -> None:
            self.clear_error()
            if retry:
                retry()

        self.clear_error()
        self.error = error
        notice = self.error_notice(error, retry and again, *actions, on_dismiss=self.clear_error)
        self._errors.addWidget(notice)
        self._errors.setContentsMargins(0, 0, 0, 16)
        announce(self, error.message)
        return notice

    def clear_error(self) -> None:
        self.error = None
        clear(self._errors)
        self._errors.setContentsMargins(0, 0, 0, 0)

    def error_notice(
        self,
        error: SiwcError,
        retry: Handler | None = None,
        *actions: QWidget,
        on_dismiss: Handler | None = None,
    ) -> Notice:
        """`error` with its next steps, for a page that shows it in a place of its own."""
        steps, detail = (*self._next_steps(error, retry), *actions), " · ".join(error.references)
        return Notice(
            Tone.DANGER, error.message, error.next_step, *steps, detail=detail, on_dismiss=on_dismiss
        )

    def show_failure(
        self, view: StateView, error: SiwcError, retry: Handler | None = None, *actions: QWidget
    ) -> None:
        """Put `view` in its error or offline state."""
        offline = isinstance(error, NetworkError) or (
            error.code is Code.TIMEOUT and error.deadline not in _REPLY_DEADLINES
        )
        icon, title = ("offline", tr("No connection")) if offline else ("warning", tr("That did not work"))
        text = f"{error.message}\n{error.next_step}".strip()
        steps = (*self._next_steps(error, retry), *actions)
        view.show_empty(icon, title, text, *steps, tone=Tone.WARNING, detail=" · ".join(error.references))
        if steps and view.isVisible():
            relay.offer(steps[0])

    def error_buttons(self, error: SiwcError) -> list[Button]:
        """A button for each page that the next step names. If it names none, the code's own button."""
        if named := _pages_named(error.next_step):
            return [self.go_button(page) for page in named if page != self.name]
        return self.action_buttons(error.code.action)

    def action_buttons(self, action: Action, kind: Kind = Kind.SECONDARY) -> list[Button]:
        """A page has no button that leads to itself."""
        if action is Action.MANAGE_USAGE:
            return [self.manage_usage_button(kind)]
        page = _DESTINATIONS.get(action, self.name)
        return [] if page == self.name else [self.go_button(page, kind)]

    def go_button(self, page: str, kind: Kind = Kind.SECONDARY) -> Button:
        title = tr(PAGES[page].title)
        text = tr("Check the network") if page == "network" else tr("Go to {page}", page=title)
        return Button(text, lambda: self.go(page), kind)

    def _next_steps(self, error: SiwcError, retry: Handler | None) -> list[Button]:
        again = [Button(tr("Try again"), retry)] if retry else []
        if error.code.action is Action.MANAGE_USAGE:
            return [*self.action_buttons(error.code.action, Kind.PRIMARY), *again]
        return [*again, *self.error_buttons(error)]

    def _add_broken_state(self) -> StateView:
        view = StateView()
        self._frame.insertWidget(1, view, 1)
        return view


def _pages_named(step: str) -> list[str]:
    """In the step's order. Its words are searched, because a raiser may give a step of its own."""
    names = {entry.title: name for name, entry in PAGES.items()}
    found = sorted((step.find(place.words(Reader.WINDOW)), names[place.value[0]]) for place in Place)
    return list(dict.fromkeys(page for position, page in found if position >= 0))
