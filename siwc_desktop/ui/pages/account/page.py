"""Signing in and out, the accounts, and the steps of a first launch."""

import asyncio
from contextlib import suppress
from functools import partial

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.store import (
    FILE_STORE_OFFERED,
    Account,
    Accounts,
    SecretStore,
    SignInStage,
    Status,
)
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind
from siwc_desktop.ui.kit.dialogs import Dialog, ask_text, confirm
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import Card, Group
from siwc_desktop.ui.kit.layout import boxed, clear, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.account.paste import PasteForm
from siwc_desktop.ui.pages.account.rows import account_row
from siwc_desktop.ui.pages.account.status import plan_view, revocation_notice, sign_in_view, update_notice
from siwc_desktop.ui.pages.account.steps import Steps
from siwc_desktop.ui.pages.account.storage import Storage
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.dsh_connection import Connection


class AccountPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("The ChatGPT account whose plan DeepSeek Harness (DSH) uses."))
        self._attempt = TaskSlot()
        self._one_attempt = asyncio.Lock()  # A cancelled attempt must free its port before the next starts.
        self._stage: SignInStage | None = None
        self._link = ""
        self._last_signed_in: str | None = None
        self._store_problem: SiwcError | None = None
        self._drawn: object = None
        self._drawn_card: object = None
        self._secrets: object = None
        self._plan_dialog = TaskSlot()
        self._connection = Connection(self, self.redraw)
        self._skip = self.shell.context.skip_browser
        self._notices = vbox(spacing=12)
        self._notice_area = self.add(boxed(self._notices))
        self._update = self.add(update_notice(self))
        self._plan = self.add(Card())
        self._add = Button(tr("Add account"), lambda: self.sign_in(new=True), icon="plus")
        self._accounts = self.add(Group(tr("Accounts"), "", self._add))
        self._steps = self.add(Steps(self, self._connection))
        self._storage = self.add(Storage(self))

    def refresh(self) -> None:
        stored = self.provider.accounts.read()
        seen, self._secrets = self._secrets, (stored.key, [each.tokens for each in stored.accounts])
        if self._store_problem and seen != self._secrets:
            self.run(self._check_store())
        if self._key_lost:  # The file still has the tokens, in case the key comes back.
            for account in stored.accounts:
                stored = stored.with_grant_ended(account.id)
        self._storage.refresh()
        dsh = self._connection
        signed_in = bool(stored.active and stored.active.status is Status.SIGNED_IN)
        self._steps.refresh(
            signed_in=signed_in, catalog=self.provider.cached_catalog() if dsh.profiles else None
        )
        # A token refresh changes the file but nothing on the page, and must not close an open menu.
        accounts = [
            (each.id, each.label, each.status, each.keeps_ending, each.limit_reached_at)
            for each in stored.accounts
        ]
        newest = stored.find(self._last_signed_in)
        duplicate = stored.duplicate_warning(newest) if newest else None
        state = (accounts, stored.active_id, stored.revocations, self._stage, self._store_problem, duplicate)
        if state != self._drawn:
            self._drawn = state
            self._draw(stored, duplicate)
        # Drawn apart from the accounts, as DSH can answer late, and the user may be pasting an address.
        card = self._stage or (state, signed_in and (dsh.known, dsh.connected, dsh.needs_choice))
        if card != self._drawn_card:
            self._drawn_card = card
            self._draw_card(stored)
        self._update.setVisible(bool(dsh.updates))
        if stored.plan_notice_due and not self._plan_dialog.running:
            self._plan_dialog.replace(self.run(self._explain_plan()))
        self.provider.settings.read()  # Raises for a broken file, which would fail any sign-in.

    def shown(self) -> None:
        self._connection.check()
        self.run(self._check_store())

    def hidden(self) -> None:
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
            pending = account_id is None and self.provider.accounts.read().pending_client_id is not None
            again = partial(self.sign_in, account_id, new=new and not pending, enable_plan=enable_plan)
            extra = self._recovery_buttons(error, again)
            if pending or error.code is Code.REGISTRATION_REJECTED:
                extra.append(Button(tr("Create a new registration"), lambda: self.sign_in(new=True)))
            self.show_error(error, again, *extra)

        self.clear_error()
        self._attempt.replace(self.run(self._sign_in(account_id, new, enable_plan, browser), on_error=failed))

    def select(self, account: Account) -> None:
        async def ask() -> None:
            title = tr("Switch to {account} now?", account=account.label)
            text = tr("Replies are running. DSH sends them again on this account.")
            interrupts = self.provider.selecting_interrupts(account.id)
            if not interrupts or await confirm(self, title, text, tr("Switch")):
                await self.provider.select_account(account.id)

        self.run(ask())

    def rename(self, account: Account) -> None:
        async def ask() -> None:
            title, text = tr("Rename account"), tr("The label is shown only on this computer.")
            problem = partial(self.provider.accounts.read().label_problem, account.id)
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
            text = tr(
                "It is signed out and removed. Adding it again makes a new entry in ChatGPT's settings."
            )
            if await confirm(self, title, text, tr("Remove"), destructive=True):
                await self.provider.remove_account(account.id)
                self.toast(tr("The account was removed"))

        self.run(ask(), on_error=partial(self._sign_out_failed, lambda: self.remove(account)))

    def _sign_out_failed(self, retry: Handler, error: SiwcError) -> None:
        if error.code is not Code.REMOTE_REVOCATION_UNCONFIRMED:  # That one has its own notice.
            self.show_error(error, retry)

    @property
    def _key_lost(self) -> bool:
        return self._store_problem is not None and self._store_problem.code is Code.KEY_LOST

    def _draw(self, stored: Accounts, duplicate: str | None) -> None:
        clear(self._notices)
        if problem := self._store_problem:
            self._notices.addWidget(notice := self.error_notice(problem, self.reload))
            if not (self._key_lost or self._stage):  # Those have a main action, which takes the focus.
                relay.offer(notice.findChildren(Button)[0])
        if stored.active and stored.active.limit_reached_at:
            self._notices.addWidget(self.limit_notice(stored.active, stored.active.limit_reached_at))
        if duplicate:
            title = tr("Signed in twice")
            self._notices.addWidget(
                Notice(Tone.WARNING, title, duplicate, on_dismiss=self._dismiss_duplicate)
            )
        for revocation in stored.revocations:
            self._notices.addWidget(revocation_notice(self, revocation, stored.find(revocation.account_id)))
        self._notice_area.setVisible(self._notices.count() > 0)

        self._accounts.clear()
        for account in stored.accounts:
            self._accounts.add(account_row(account, stored, self, tokens_readable=problem is None))
        self._accounts.setVisible(bool(stored.accounts))

    def _dismiss_duplicate(self) -> None:
        self._last_signed_in = None
        self.redraw()

    def _draw_card(self, stored: Accounts) -> None:
        clear(self._plan.rows)
        if self._stage:
            self._add.setEnabled(False)
            actions = self._waiting_actions()
            self._plan.add(sign_in_view(self._stage, *actions))
            if self._stage is SignInStage.WAITING:
                self._plan.add(PasteForm(self.provider.paste_callback))
                relay.offer(actions[0])
        else:
            skip = (
                [Button(tr("Skip the browser"), partial(self.sign_in, browser=False), Kind.LINK)]
                if self._skip and not stored.accounts
                else []
            )
            readable = self._store_problem is None
            self._plan.add(plan_view(self, stored, self, self._connection, *skip, tokens_readable=readable))
            self._add.setEnabled(True)

    def _waiting_actions(self) -> list[Button]:
        actions = [Button(tr("Cancel"), self._attempt.cancel)]
        if self._stage is SignInStage.WAITING:
            actions.insert(0, Button(tr("Copy link"), lambda: self.copy(self._link), icon="copy"))
            if self._skip:
                actions.append(Button(tr("Skip the browser"), self._skip_browser, Kind.LINK))
        return actions

    def _recovery_buttons(self, error: SiwcError, again: Handler) -> list[Button]:
        no_keyring = (
            error.code is Code.KEYRING_UNAVAILABLE and self.provider.secret_store is SecretStore.KEYRING
        )
        if no_keyring and FILE_STORE_OFFERED:
            return [Button(tr("Use a file…"), lambda: self._storage.change(again))]
        return []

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
                self._store_problem, self._last_signed_in = None, account.id
            finally:
                self._set_stage(None)
        if account.id == self.provider.accounts.read().active_id:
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
        if self._connection.connected:
            title = tr("You're using your ChatGPT plan")
            use = tr("Eligible requests from DeepSeek Harness now use your ChatGPT plan.")
        else:
            title = tr("Your ChatGPT plan is ready to use")
            use = tr("While DeepSeek Harness is connected, its eligible requests use your ChatGPT plan.")
        dialog = Dialog(
            self, title, use + "\n" + tr("You can review and limit that usage in ChatGPT's settings.")
        )
        dialog.add_aside(self.manage_usage_button())
        dialog.add_button(tr("Got it"), 1, Kind.PRIMARY).setFocus()
        await dialog.ask()
        await self.provider.acknowledge_plan_notice()

    async def _check_store(self) -> None:
        await self.shell.warmed.wait()
        self._store_problem = None
        # Open the keyring only if it holds something, so that a new user gets no unlock prompt.
        with suppress(SiwcError):
            if any(account.tokens for account in self.provider.accounts.read().accounts):
                try:
                    await self.provider.check_secret_store()
                except SiwcError as error:
                    self._store_problem = error
        self.redraw()
