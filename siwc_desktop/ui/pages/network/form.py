"""The route's fields. They show a RouteDraft and give one back."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, sentences, tr
from siwc_desktop.core.network.draft import RouteDraft, RouteField
from siwc_desktop.core.settings import NetworkSettings, RouteMode
from siwc_desktop.ui.kit.buttons import Button, Handler, IconButton
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.inputs import Field, Segmented
from siwc_desktop.ui.kit.labels import set_tooltip
from siwc_desktop.ui.kit.theme import Tone

_ROUTES = {
    RouteMode.SYSTEM: (N_("System"), N_("Follows the system's proxy setting")),
    RouteMode.DIRECT: (N_("Direct"), N_("Uses no proxy, even if the system has one")),
    RouteMode.HTTP: (N_("HTTP"), N_("Uses the HTTP proxy below")),
    RouteMode.SOCKS5: (N_("SOCKS5"), N_("Uses the SOCKS5 proxy below")),
}


class RouteForm(Group):
    def __init__(self, on_edit: Handler, on_submit: Handler, on_choose_ca: Handler, test: QWidget) -> None:
        super().__init__(
            tr("Route"), tr("Sign-in, the model list and DSH's requests all use this route."), test
        )
        self.saved = NetworkSettings()
        self._on_edit = on_edit
        self._ca_file = ""
        self._system: str | SiwcError = ""
        self._submitted = False
        self._host_length = 0

        choices = [(mode, tr(name)) for mode, (name, _) in _ROUTES.items()]
        self._route = Segmented(tr("Proxy type"), choices, lambda _: self._edited())
        self._host = Field(tr("Proxy host"), tr("Host"), width=216)
        self._port = Field(tr("Proxy port"), tr("Port"), width=76)
        self._user = Field(tr("Proxy user name"), tr("User name"), width=146)
        self._password = Field(tr("Proxy password"), width=146, secret=True)
        self._choose_ca = Button(tr("Choose…"), on_choose_ca)
        self._remove_ca = IconButton("trash", tr("Remove the CA file"), self._forget_ca_file)

        self._route_row = self.add(Row(tr("Proxy"), "", self._route))
        self._address = self.add(Row(tr("Address"), tr("You can paste a whole URL."), self._host, self._port))
        self._login = self.add(
            Row(tr("Login"), tr("Only if the proxy asks for one."), self._user, self._password)
        )
        self._ca_row = self.add(Row(tr("Extra CA file"), "", self._remove_ca, self._choose_ca))

        self._fields = dict(
            zip(RouteField, (self._host, self._port, self._user, self._password), strict=True)
        )
        self._host.textEdited.connect(self._split_if_pasted)
        self._host.editingFinished.connect(self._split_address)
        for field in self._fields.values():
            field.textEdited.connect(self._edited)
            field.returnPressed.connect(on_submit)
        self._draw()

    def draft(self) -> RouteDraft:
        texts = self._host.text(), self._port.text(), self._user.text()
        return RouteDraft(self._route.value(), *texts, self._password.text() or None, self._ca_file)

    def load(self, saved: NetworkSettings) -> None:
        self.saved = saved
        self._submitted = False
        self._fill(RouteDraft.of(saved))

    def submit(self) -> RouteDraft | None:
        """The draft if it is valid. If not, every problem is shown and the first one gets the focus."""
        self._split_address()
        draft = self.draft()
        problems = draft.problems()
        self._submitted = bool(problems)
        self._draw()
        if problems:
            self._fields[next(iter(problems))].setFocus()
        return None if problems else draft

    def enter_proxy(self) -> None:
        """Show the proxy's fields, and focus the next one to fill in."""
        if not self._route.value().is_manual:
            self._route.set_value(RouteMode.HTTP)
            self._edited()
        (self._user if self._host.text() else self._host).setFocus()

    def enter_password(self) -> None:
        self._password.setFocus()

    def set_ca_file(self, path: str) -> None:
        self._ca_file = path
        self._edited()

    def show_system(self, route: str | SiwcError) -> None:
        """What the system's setting means now."""
        if str(route) != str(self._system):
            self._system = route
            self._draw()

    def _forget_ca_file(self) -> None:
        if self._remove_ca.hasFocus():
            self._choose_ca.setFocus()
        self.set_ca_file("")

    def _split_if_pasted(self, text: str) -> None:
        pasted = abs(len(text) - self._host_length) > 1
        self._host_length = len(text)
        if pasted:
            self._split_address()

    def _split_address(self) -> None:
        draft = self.draft()
        if draft.route.is_manual and (split := draft.with_address_split()) != draft:
            self._fill(split)
            self._on_edit()

    def _fill(self, draft: RouteDraft) -> None:
        self._route.set_value(draft.route)
        texts = draft.host, draft.port, draft.user, draft.password or ""
        for field, text in zip(self._fields.values(), texts, strict=True):
            field.setText(text)
        self._host_length = len(draft.host)
        self._ca_file = draft.ca_file
        self._draw()

    def _edited(self) -> None:
        self._draw()
        self._on_edit()

    def _draw(self) -> None:
        draft = self.draft()
        self._draw_route(draft.route)
        self._password.setPlaceholderText(tr("Saved") if draft.keeps_password(self.saved) else tr("Password"))
        # An empty field shows its problem only after the form is submitted.
        problems = {
            name: text
            for name, text in draft.problems().items()
            if self._submitted or self._fields[name].text()
        }
        for name, field in self._fields.items():
            field.set_invalid(name in problems)
        rows = {
            self._address: (RouteField.HOST, RouteField.PORT),
            self._login: (RouteField.USER, RouteField.PASSWORD),
        }
        for row, names in rows.items():
            row.setVisible(draft.route.is_manual)
            row.set_problem(sentences(*dict.fromkeys(problems[name] for name in names if name in problems)))
        self._ca_row.subtitle.setText(
            tr("{name} is trusted in addition to the system's certificates.", name=Path(draft.ca_file).name)
            if draft.ca_file
            else tr("For a network that inspects secure traffic.")
        )
        set_tooltip(self._ca_row.subtitle, draft.ca_file)
        self._remove_ca.setVisible(bool(draft.ca_file))

    def _draw_route(self, mode: RouteMode) -> None:
        system = self._system if mode is RouteMode.SYSTEM else ""
        known = system if isinstance(system, str) else ""
        self._route_row.subtitle.setText(known or tr(_ROUTES[mode][1]))
        trouble = system.message if isinstance(system, SiwcError) else None
        self._route_row.set_problem(trouble, (tr("Enter a proxy"), self.enter_proxy), Tone.WARNING)
