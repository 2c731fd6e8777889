"""Signing in and out, the accounts, and the steps of a first launch."""

import asyncio
from contextlib import suppress
from functools import partial

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.core.accounts.prompts import SignInStage, plan_notice, recovery
from siwc_desktop.core.accounts.status import PlanStatus
from siwc_desktop.core.accounts.store import Account, Accounts
from siwc_desktop.core.tasks.words import move_all_question
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind
from siwc_desktop.ui.kit.dialogs import Dialog, ask_text, confirm
from siwc_desktop.ui.kit.feedback import Notice, Progress
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import Card, Group, Row
from siwc_desktop.ui.kit.layout import boxed, clear, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.account.get_started import Steps
from siwc_desktop.ui.pages.account.paste import PasteForm
from siwc_desktop.ui.pages.account.pins import Pins
from siwc_desktop.ui.pages.account.plan_card import (
    first_view,
    plan_row,
    revocation_notice,
    sign_in_view,
    update_notice,
)
from siwc_desktop.ui.pages.account.rows import account_row
from siwc_desktop.ui.pages.account.storage import Storage
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.dsh_connection import Connection
from siwc_desktop.ui.pages.limits import LimitNotices, check_now


class AccountPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("The ChatGPT account whose plan DeepSeek Harness (DSH) uses."))
        self._attempt = TaskSlot()
        self._one_attempt = asyncio.Lock()  # A cancelled attempt must free its port before the next starts.
        self._stage: SignInStage | None = None
        self._link = ""
        self._last_signed_in: str | None = None
        self._drawn: object = None
        self._drawn_card: object = None
        self._plan_dialog = TaskSlot()
        self._connection = Connection(self, self.redraw)
        self._skip = self.shell.context.skip_browser
        self._check = TaskSlot(lambda: self._checking.setVisible(self._check.running))
        self._limits = self.add(LimitNotices(self))
        self._notices = vbox(spacing=12)
        self._notice_area = self.add(boxed(self._notices))
        self._update = self.add(update_notice(self))
        self._plan = self.add(Card())
        self._add = Button(tr("Add account"), lambda: self.sign_in(new=True), icon="plus")
        self._accounts = self.add(Group(tr("Accounts"), "", self._add))
        self._rows: dict[str, Row] = {}
        self._progress = Progress("", self._check.cancel)
        self._checking = self.add(Card(self._progress))
        self._checking.hide()
        self._pins = self.add(Pins(self))
        self._steps = self.add(Steps(self, self._connection))
        self._storage = self.add(Storage(self))

    def refresh(self) -> None:
        stored = self.provider.read_accounts()
        dsh = self._connection
        plan = self.provider.plan_status(connected=dsh.connected)
        self._limits.refresh()
        self._pins.draw(stored)
        self._storage.refresh()
        self._steps.refresh(
            signed_in=plan.is_signed_in, catalog=self.provider.cached_catalog() if dsh.profiles else None
        )
        # A token refresh changes the file but nothing on the page, and must not close an open menu.
        accounts = [
            (each.id, each.label, each.limit_reached_at, self.provider.account_status(each).state)
            for each in stored.accounts
        ]
        newest = stored.find(self._last_signed_in)
        duplicate = stored.duplicate_warning(newest) if newest else None
        store_problem = str(self.provider.store_problem)
        state = (accounts, stored.active_id, stored.revocations, self._stage, store_problem, duplicate)
        if state != self._drawn:
            self._drawn = state
            self._draw(stored, plan, duplicate)
        # Drawn apart from the accounts, as DSH can answer late, and the user may be pasting an address.
        card = self._stage or (state, plan.state, not plan.problem and (dsh.known, dsh.needs_choice))
        if card != self._drawn_card:
            self._drawn_card = card
            self._draw_card(stored, plan)
        self._update.setVisible(bool(dsh.updates))
        if stored.plan_notice_due and not self._plan_dialog.running:
            self._plan_dialog.replace(self.run(self._explain_plan()))
        self.provider.read_settings()  # Raises for a broken file, which would fail any sign-in.

    def shown(self) -> None:
        self._limits.start()
        self._connection.check()
        self.run(self.probe_secret_store(unlock=True))

    def hidden(self) -> None:
        self._limits.stop()
        for row in self._rows.values():
            row.set_problem(None)  # A check's result has no date.
        if self._notices.count():
            self._drawn = None  # The notices show an age, so draw them again next time.

    def reload(self) -> None:
        self.redraw()
        self.shown()

    def sign_in(
        self,
        account_id: str | None = None,
        *,
        new: bool = False,
        enable_plan: bool = False,
        browser: bool = True,
    ) -> None:
        def failed(error: SiwcError) -> None:
            ways = recovery(error, self.provider.read_accounts(), account_id, new=new)
            again = partial(self.sign_in, account_id, new=ways.retry_as_new, enable_plan=enable_plan)
            extra = (
                [Button(tr("Use a file…"), lambda: self._storage.change(again))] if ways.offers_file else []
            )
            if ways.offers_new_registration:
                extra.append(Button(tr("Create a new registration"), lambda: self.sign_in(new=True)))
            self.show_error(error, again, *extra)

        self.clear_error()
        self._attempt.replace(self.run(self._sign_in(account_id, new, enable_plan, browser), on_error=failed))

    def select(self, account: Account) -> None:
        async def save() -> None:
            await self.provider.select_account(account.id)
            self.toast(tr("Only new sessions use {account}", account=account.label))

        self.run(save())

    def move_sessions(self, account: Account) -> None:
        async def ask() -> None:
            if await confirm(self, *move_all_question(account)):
                await self.provider.move_session(None, account.id)
                self.toast(tr("All sessions now use {account}", account=account.label))

        self.run(ask())

    def check(self, account: Account) -> None:
        def say(text: str | None) -> None:
            if row := self._rows.get(account.id):
                row.set_problem(text, tone=Tone.WARNING)

        self._progress.set(tr("Sending one small request on {account}…", account=account.label))
        self._check.replace(check_now(self, account, say))

    def rename(self, account: Account) -> None:
        async def ask() -> None:
            title, text = tr("Rename account"), tr("The label is shown only on this computer.")
            problem = partial(self.provider.read_accounts().label_problem, account.id)
            label = await ask_text(self, title, text, tr("Rename"), value=account.label, problem=problem)
            if label is not None:
                await self.provider.label_account(account.id, label)

        self.clear_error()
        self.run(ask(), retry=lambda: self.rename(account))

    def sign_out(self, account: Account) -> None:
        async def ask() -> None:
            title = tr("Sign out of {account}?", account=account.label)
            text = tr(
                "Its running requests end, and ChatGPT is asked to revoke its access. It stays in the list."
            )
            if await confirm(self, title, text, tr("Sign out"), destructive=True):
                await self.provider.sign_out(account.id)

        self.run(ask(), on_error=partial(self._sign_out_failed, lambda: self.sign_out(account)))

    def remove(self, account: Account) -> None:
        async def ask() -> None:
            title = tr("Remove {account}?", account=account.label)
            text = sentences(
                tr("It is signed out and removed. Adding it again makes a new entry in ChatGPT's settings."),
                tr("Its sessions send nothing until you move them to another account."),
                tr("Its folders are unpinned, so new sessions there use the active account.")
                if self.provider.read_accounts().get(account.id).folders
                else "",
            )
            if await confirm(self, title, text, tr("Remove"), destructive=True):
                await self.provider.remove_account(account.id)
                self.toast(tr("The account was removed"))

        self.run(ask(), on_error=partial(self._sign_out_failed, lambda: self.remove(account)))

    def _sign_out_failed(self, retry: Handler, error: SiwcError) -> None:
        if error.code is not Code.REMOTE_REVOCATION_UNCONFIRMED:  # That one has its own notice.
            self.show_error(error, retry)

    def _draw(self, stored: Accounts, plan: PlanStatus, duplicate: str | None) -> None:
        clear(self._notices)
        # If it stops the active account, it is in the card.
        if (problem := self.provider.store_problem) and problem is not plan.problem:
            self._notices.addWidget(self.error_notice(problem, self.reload))
        if duplicate:
            title = tr("Signed in twice")
            self._notices.addWidget(
                Notice(Tone.WARNING, title, duplicate, on_dismiss=self._dismiss_duplicate)
            )
        for revocation in stored.revocations:
            self._notices.addWidget(revocation_notice(self, revocation, stored.find(revocation.account_id)))
        self._notice_area.setVisible(self._notices.count() > 0)

        apart = tr("New sessions use the active account. Each session stays on the account where it began.")
        self._accounts.description.setText(apart if len(stored.accounts) > 1 else "")
        self._accounts.clear()
        self._rows = {
            each.id: self._accounts.add(account_row(each, self.provider.account_status(each), stored, self))
            for each in stored.accounts
        }
        self._accounts.setVisible(bool(stored.accounts))

    def _dismiss_duplicate(self) -> None:
        self._last_signed_in = None
        self.redraw()

    def _draw_card(self, stored: Accounts, plan: PlanStatus) -> None:
        clear(self._plan.rows)
        self._add.setEnabled(not self._stage)
        self._plan.setVisible(bool(self._stage) or not plan.limited_at)  # The limit has its notice.
        if self._stage:
            actions = self._waiting_actions()
            self._plan.add(sign_in_view(self._stage, *actions))
            if self._stage is SignInStage.WAITING:
                self._plan.add(PasteForm(self.provider.paste_callback))
                relay.offer(actions[0])
        elif stored.accounts:
            self._plan.add(plan_row(self, plan, self, self._connection))
        else:
            skip = partial(self.sign_in, browser=False)
            extra = [Button(tr("Skip the browser"), skip, Kind.LINK)] if self._skip else []
            self._plan.add(first_view(plan, self, *extra))

    def _waiting_actions(self) -> list[Button]:
        actions = [Button(tr("Cancel"), self._attempt.cancel)]
        if self._stage is SignInStage.WAITING:
            actions.insert(0, Button(tr("Copy link"), lambda: self.copy(self._link), icon="copy"))
            if self._skip:
                actions.append(Button(tr("Skip the browser"), self._skip_browser, Kind.LINK))
        return actions

    def _skip_browser(self) -> None:
        if self._skip:
            self.run(self._skip(self._link))

    async def _sign_in(self, account_id: str | None, new: bool, enable_plan: bool, browser: bool) -> None:
        def open_link(link: str) -> None:
            self._link = link
            if browser:
                self.open_url(link)
            else:
                self._skip_browser()

        async with self._one_attempt:
            try:
                self._set_stage(SignInStage.PREPARING)
                await self.shell.warmed.wait()
                account = await self.provider.sign_in(
                    open_link,
                    account_id=account_id,
                    new=new,
                    enable_plan=enable_plan,
                    on_stage=self._set_stage,
                )
                self._last_signed_in = account.id
                await self.provider.probe_secret_store(reload=False)
            finally:
                self._set_stage(None)
        if account.id == self.provider.read_accounts().active_id:
            self.toast(tr("Signed in as {account}", account=account.label))
        else:
            self.toast(
                tr("{account} is signed in. The active account has not changed.", account=account.label)
            )
        with suppress(SiwcError):  # The Models page fetches again, and says why if it cannot.
            await self.provider.catalog()

    def _set_stage(self, stage: SignInStage | None) -> None:
        self._stage = stage
        self.redraw()
        self.scroll_to_top()

    async def _explain_plan(self) -> None:
        await self.shell.painted.wait()
        notice = plan_notice(connected=self._connection.connected)
        dialog = Dialog(self, notice.title, notice.text)
        dialog.add_aside(self.manage_usage_button())
        dialog.add_button(notice.yes, 1, Kind.PRIMARY).setFocus()
        await dialog.ask()
        await self.provider.acknowledge_plan_notice()
