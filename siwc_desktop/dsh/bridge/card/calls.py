"""Answers the browser script. Nothing here reaches a model call, so nothing reaches DSH's session log."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError, explain
from siwc_desktop.base.i18n import best_language, speaking, tr
from siwc_desktop.base.json_text import UNREADABLE, decode_mended
from siwc_desktop.base.places import Reader, reading
from siwc_desktop.core.accounts.prompts import SignInStage, file_question
from siwc_desktop.core.accounts.status import PlanState, PlanStatus
from siwc_desktop.core.accounts.store import FILE_STORE_OFFERED, Accounts, SecretStore
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.tasks.board import paused_on
from siwc_desktop.core.tasks.words import move_question
from siwc_desktop.dsh.bridge.card import buttons, shapes, view
from siwc_desktop.dsh.bridge.card.facts import Facts
from siwc_desktop.dsh.bridge.card.paused import time_question
from siwc_desktop.dsh.bridge.card.progress import Progress
from siwc_desktop.dsh.bridge.card.shapes import Action, Answer, Ask, Row, Session
from siwc_desktop.dsh.bridge.card.tasks import PausedTasks
from siwc_desktop.dsh.bridge.card.window import open_window

_decoder = msgspec.json.Decoder(Ask)


class Card:
    def __init__(
        self, provider: Provider, on_change: Callable[[], object], on_bug: Callable[[Exception], SiwcError]
    ) -> None:
        self._provider = provider
        self._on_change = on_change
        self._on_bug = on_bug
        self._paused = PausedTasks(provider, on_change)
        self._progress: Progress | None = None
        #: The session whose sign-in has made the plan usable, until it is on a model of the plan.
        self._fresh: set[str | None] = set()
        self._attempt: asyncio.Task[None] | None = None
        self._one_attempt = asyncio.Lock()
        #: What the revision stands for. None until a page has asked.
        self._drawn: object = None
        self._revision = 0
        #: The accounts' states when the last sign-in failed.
        self._failed_with: object = None

    def revision(self) -> int:
        """Rises when the pages should ask again. A token refresh changes no view, and so does not count."""
        if self._drawn is not None and (now := self._draw_to_compare()) != self._drawn:
            self._drawn = now
            self._revision += 1
        return self._revision

    async def answers(self, payload: bytes) -> AsyncGenerator[list[Answer], None]:
        yield [await self.answer(payload)]

    async def answer(self, payload: bytes) -> Answer:
        try:
            ask = decode_mended(_decoder, payload)
        except UNREADABLE:
            raise SiwcError(Code.BRIDGE_PROTOCOL_ERROR) from None
        if ask.session:
            await self._paused.follow()
        self._drawn = self._drawn or self._draw_to_compare()
        link = question = problem = result = None
        session = ask.session or Session()
        with speaking(best_language([ask.language])), reading(Reader.DSH_CARD):
            try:
                if isinstance(ask.action, shapes.SignIn):
                    link = await self._start_sign_in(ask.action, session, ask.desktop)
                elif isinstance(ask.action, shapes.Check):
                    result = await self._check(ask.action.account_id)
                elif ask.action:
                    question = await self._act(ask.action, session, ask.desktop)
            except SiwcError as error:
                problem = error.in_full
            await self._provider.probe_secret_store(reload=False)
            tokens = await self._tokens_today()
            if session.on_plan:
                self._fresh.discard(session.id)
            self._on_change()
            drawn = view.draw(self._facts(session)._replace(tokens_today=tokens))
            return Answer(drawn, link, question, problem, result)

    async def aclose(self) -> None:
        await self._cancel_sign_in()
        await self._paused.aclose()

    async def _check(self, account_id: str) -> str:
        try:
            await self._provider.probe(account_id=account_id)
        except SiwcError as error:
            if error.code is not Code.USAGE_LIMIT_REACHED:
                raise
            return tr("ChatGPT refused the check. The account is at its usage limit.")
        return tr("ChatGPT answered. The account works.")

    async def _act(self, action: Action, session: Session, desktop: Mapping[str, str]) -> Row | None:
        """Gives a question if the user must answer one first."""
        provider = self._provider
        match action:
            case shapes.AskAboutFile(then):
                return buttons.question(file_question(), replace(then, use_file=True))
            case shapes.Paste(text):
                provider.paste_callback(text)
            case shapes.CancelSignIn():
                await self._cancel_sign_in()
            case shapes.Select(account_id):
                await provider.select_account(account_id)
            case shapes.Move(account_id=account_id, confirmed=False):
                asked = move_question(provider.read_accounts().get(account_id))
                return buttons.question(asked, replace(action, confirmed=True))
            case shapes.Move(session_id, account_id):
                await provider.move_session(session_id, account_id)
            case shapes.DismissLimit(account_id, tasks):
                await self._paused.act(shapes.DismissTasks(tasks))
                await provider.dismiss_limit(account_id)
            case shapes.ContinueAt(text=None):
                stated = self._status(session).resets_at
                return time_question(action, stated if stated and stated > provider.clock() else None)
            case shapes.TaskAction():
                await self._paused.act(action)
            case shapes.AcknowledgePlan() | shapes.UseModel():
                self._fresh.clear()
                await provider.acknowledge_plan_notice()
            case shapes.OpenStore():
                await provider.probe_secret_store(unlock=True)
            case shapes.OpenWindow():
                await open_window(provider.home, desktop)
        return None

    async def _start_sign_in(
        self, action: shapes.SignIn, session: Session, desktop: Mapping[str, str]
    ) -> str | None:
        """Gives the link, unless the attempt ends first. The attempt outlives this call and its page."""
        link: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        async with self._one_attempt:
            await self._cancel_sign_in()
            begun = Progress(action, session.id, SignInStage.PREPARING)
            attempt = self._attempt = asyncio.create_task(self._sign_in(begun, desktop, link))
        endings: list[asyncio.Future[Any]] = [link, attempt]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        return None if attempt.done() else link.result()

    async def _sign_in(self, begun: Progress, desktop: Mapping[str, str], link: asyncio.Future[str]) -> None:
        def on_link(url: str) -> None:
            link.set_result(url)
            self._show(begun._replace(state=SignInStage.WAITING, link=url))

        def on_stage(stage: SignInStage) -> None:
            if stage is not SignInStage.WAITING:  # That one is shown with its link, a moment later.
                self._show(begun._replace(state=stage))

        provider, action, outcome = self._provider, begun.action, None
        could_send = provider.plan_status().can_send
        try:
            # As everywhere, the variable counts only until there is a key.
            preferred = (
                desktop.get("SIWC_SECRET_STORE") == SecretStore.FILE and not provider.read_accounts().key
            )
            if FILE_STORE_OFFERED and (action.use_file or preferred):
                await provider.move_key(SecretStore.FILE)
            await provider.sign_in(
                on_link,
                account_id=action.account_id,
                new=action.new,
                enable_plan=action.enable_plan,
                on_stage=on_stage,
            )
            # The dialog offers these models. Without them it points to DSH's picker, which names the cause.
            with suppress(SiwcError):
                await provider.catalog()
            self._fresh = set() if could_send else {begun.session_id}
        except Exception as error:
            failure = error if isinstance(error, SiwcError) else self._on_bug(error)
            outcome, self._failed_with = begun._replace(state=failure), self._states()
        finally:
            self._show(outcome)

    async def _cancel_sign_in(self) -> None:
        """It returns once the callback's port is free. It also clears a failure."""
        if attempt := self._attempt:
            attempt.cancel()
            await asyncio.wait([attempt])
        if attempt is self._attempt:
            self._attempt = self._progress = None

    def _show(self, progress: Progress | None) -> None:
        self._progress = progress
        self._on_change()

    def _states(self) -> object:
        with suppress(SiwcError):  # The view reports a file that cannot be read.
            stored = self._provider.read_accounts()
            return stored.active_id, [
                (each.id, each.status, each.limit_reached_at) for each in stored.accounts
            ]
        return None

    async def _tokens_today(self) -> int | None:
        with suppress(SiwcError):  # The Activity page says what is wrong with the ledger.
            if self._provider.current_settings().record_usage:
                return (await self._provider.usage_today()).tokens
        return None

    def _status(self, session: Session) -> PlanStatus:
        return self._provider.session_status(session.root) if session.root else self._provider.plan_status()

    def _facts(self, session: Session) -> Facts:
        # After a sign-in in the window, say, the failure is out of date.
        if self._progress and self._progress.has_failed and self._failed_with != self._states():
            self._progress = None
        provider, plan = self._provider, self._status(session)
        if plan.state is PlanState.UNREADABLE:
            return Facts(session, plan, Accounts(), provider.account_status)
        catalog = provider.cached_catalog() if plan.can_send and not session.on_plan else None
        return Facts(
            session,
            plan,
            stored := provider.read_accounts(),
            provider.account_status,
            catalog.models if catalog else (),
            paused_on(self._paused.now, plan.account.id if plan.account else None, stored.active_id),
            self._progress,
            is_fresh=session.id in self._fresh,
        )

    def _draw_to_compare(self) -> object:
        """The view for no session, and whatever else the view for one depends on."""
        with speaking("en"), reading(Reader.DSH_CARD):
            facts = self._facts(Session())
            # A kept problem is in the language of whichever page asked last, which is no change.
            plan = facts.plan._replace(problem=facts.plan.problem and explain(facts.plan.problem.code))
            accounts = [
                (facts.status_of(each).state, each.limit_reached_at, each.limit_resets_at, each.folders)
                for each in facts.stored.accounts
            ]
            tasks = [(each.id, each.title, each.account, each.continue_at) for each in self._paused.now]
            drawn = view.draw(facts._replace(plan=plan))
            return drawn, facts.progress, facts.stored.generation, accounts, tasks
