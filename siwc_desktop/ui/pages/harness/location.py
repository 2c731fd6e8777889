"""Where DSH is: the facts, and choosing another command or home."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any

from siwc_desktop.base.i18n import tr
from siwc_desktop.dsh.host.location import Location, forget_location
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind, MenuButton
from siwc_desktop.ui.kit.dialogs import pick_file, pick_folder
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.groups import Group, Row, ValueRow, padded
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page

if TYPE_CHECKING:
    from siwc_desktop.dsh.status import DshStatus

INSTALL_COMMAND = "npm install -g @deepseek-ai/dsh"


class LocationGroup(Group):
    """`change` runs a piece of work, and then reads DSH's status again."""

    def __init__(self, page: Page, change: Callable[[Coroutine[Any, Any, None]], object]) -> None:
        super().__init__()
        self._page, self._change = page, change

    def show_found(self, status: DshStatus) -> None:
        dsh, saved = status.dsh, status.dsh.saved
        self._start(tr("DSH on this computer"))
        if problem := saved.problem:
            gone_command = bool(saved.command and not saved.existing_command)
            forget = Button(
                tr("Forget it"), lambda: self._forget(command=gone_command, home=not gone_command)
            )
            self.add(padded(Notice(Tone.WARNING, problem.message, tr("These are used instead."), forget)))
        for cli, version in status.versions.items():
            desktop = cli.is_desktop
            self.add(ValueRow(tr("Desktop version") if desktop else tr("Version"), version or tr("Unknown")))
            menu = [self._command_menu(saved)] if cli is dsh.cli else []
            self.add(ValueRow(tr("Desktop command") if desktop else tr("Command"), str(cli.path), *menu))
        self.add(ValueRow(tr("Home folder"), str(dsh.home), self._home_menu(saved)))
        for variable in saved.overridden_by(self._page.environ):
            text = tr("{variable} is set, and overrides the location that you chose.", variable=variable)
            self.add(padded(Notice(Tone.INFO, "", text)))

    def show_missing(self, saved: Location) -> None:
        self._start("")
        copy = Button(tr("Copy command"), lambda: self._page.copy(INSTALL_COMMAND), icon="copy")
        how = tr("Install the DSH Desktop app, or run this in a terminal:")
        self.add(Row(tr("Install DSH"), f"{how}\n{INSTALL_COMMAND}", copy))
        if saved.command:
            forget = Button(tr("Forget it"), lambda: self._forget(command=True))
            self.add(Row(tr("The command that you chose"), saved.command, forget))
        controls = [Button(tr("Choose…"), self._choose_home)]
        if saved.home:
            controls.append(Button(tr("Forget it"), lambda: self._forget(home=True)))
        usual = tr("Choose it only if DSH keeps its profiles outside ~/.dsh.")
        self.add(Row(tr("Home folder"), saved.home or usual, *controls))

    def locate_button(self, kind: Kind = Kind.SECONDARY) -> Button:
        return Button(tr("Locate…"), self._choose_command, kind)

    def _start(self, title: str) -> None:
        self.title.setText(title)
        self.clear()
        self.show()

    def _command_menu(self, saved: Location) -> MenuButton:
        def entries() -> Iterator[tuple[str, Handler]]:
            yield tr("Locate…"), self._choose_command
            if saved.command:
                yield tr("Forget my choice"), lambda: self._forget(command=True)

        return MenuButton(tr("Change the command"), entries)

    def _home_menu(self, saved: Location) -> MenuButton:
        def entries() -> Iterator[tuple[str, Handler]]:
            yield tr("Choose…"), self._choose_home
            if saved.home:
                yield tr("Forget my choice"), lambda: self._forget(home=True)

        return MenuButton(tr("Change the home folder"), entries)

    def _choose_command(self) -> None:
        async def choose() -> None:
            if path := await pick_file(self, tr("Choose the dsh command, or the DSH Desktop app")):
                await self._page.harness.locate(command=str(path))

        self._change(choose())

    def _choose_home(self) -> None:
        async def choose() -> None:
            if path := await pick_folder(self, tr("Choose DSH's home folder")):
                await self._page.harness.locate(home=path)

        self._change(choose())

    def _forget(self, *, command: bool = False, home: bool = False) -> None:
        data_folder = self._page.provider.home.root
        self._change(self._page.harness.run(forget_location, data_folder, command=command, home=home))
