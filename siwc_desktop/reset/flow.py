"""A reset, for the command and the window: plan, disconnect, revoke, erase.

Each step keeps what the later ones need, so one that fails or is killed loses nothing, and the next run
finishes the job.
"""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from siwc_desktop.base.autostart import Autostart
from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import writing
from siwc_desktop.base.i18n import listed, sentences, tr
from siwc_desktop.core.accounts.keyring import KEYRING_SERVICE
from siwc_desktop.core.accounts.store import Account, Accounts, RevocationState, SecretStore, Status
from siwc_desktop.core.accounts.vault import KEY_GONE_CODES, Vault
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.harness import Harness
from siwc_desktop.dsh.plugin.leaving import Leaving, plan_leaving
from siwc_desktop.dsh.plugin.patch_edits import PatchEdit
from siwc_desktop.dsh.plugin.plans import Changes, Description
from siwc_desktop.reset.inventory import Contents, is_newer

_MAX_NAMES = 12


@dataclass
class ResetPlan:
    leaving: Leaving
    #: Real accounts or a real DSH share the folder, so only the sandbox's part of it goes.
    sandbox_only: bool
    #: Empty where there is nothing to remove.
    steps: list[Description] = field(default_factory=list)
    #: What is left alone.
    staying: list[Description] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: While there is one, nothing may be removed.
    blockers: list[SiwcError] = field(default_factory=list)


@dataclass
class Outcome:
    #: An unconfirmed revocation, and whatever could not be deleted.
    problems: list[SiwcError]
    edits: list[PatchEdit]
    #: What else the user has to do.
    notes: list[str]


class Reset:
    def __init__(self, provider: Provider, harness: Harness) -> None:
        self._provider, self._harness, self._home = provider, harness, provider.home
        self._autostart = Autostart.of(provider.home)

    async def plan(self) -> ResetPlan:
        """This changes nothing."""
        home, leaving = self._home, await self._plan_leaving()
        shared = self._is_beside_real_accounts() or any(
            launcher.is_for(home.root) for _, launcher in leaving.staying
        )
        plan = ResetPlan(leaving, sandbox_only=bool(home.sandbox_url) and shared)
        plan.blockers += leaving.blockers
        in_dsh = (step for each in leaving.plans for step in each.steps if step.in_dsh)
        plan.steps += [description for step in in_dsh for description in step.descriptions]
        if leaving.plans:
            text = tr("Remove the plugin and its bundles from these DSH profiles.")
            plan.steps.append(Description(text, listed(each.profile.name for each in leaving.plans)))
        contents = await asyncio.to_thread(self._contents, plan)
        await self._plan_accounts(plan, contents)
        if self._autostart is not None and await asyncio.to_thread(self._autostart.exists):
            plan.steps.append(Description(tr("Stop starting this app at login."), self._autostart.location))
        if contents.files:
            text = (
                tr("Delete the sandbox's accounts and usage.")
                if plan.sandbox_only
                else tr("Delete this app's accounts, settings, usage and logs.")
            )
            plan.steps.append(Description(text, f"{home.root}\n{listed(contents.names)}".strip()))
        plan.staying += self._staying(plan, contents)
        plan.warnings += [*leaving.warnings, *self._running()]
        return plan

    async def disconnect(self, plan: ResetPlan) -> None:
        if plan.blockers:
            raise plan.blockers[0]
        if failures := (await self._harness.apply_all(Changes(plan.leaving.plans))).failures:
            raise _stopped(failures[0])
        # A profile may have been connected since the plan was shown.
        now = await self._plan_leaving()
        if now.plans or now.blockers:
            raise _stopped(next(iter(now.blockers), _changed()))
        plan.leaving.warnings = now.warnings  # DSH may have kept a model that it was asked to forget.

    async def revoke(self, plan: ResetPlan) -> None:
        """The accounts stay in their file, signed out, with the outcome of each revocation."""
        accounts = _to_revoke(self._accounts())
        if accounts and self._settings_to_drop(await asyncio.to_thread(self._contents, plan)):
            with writing(self._provider.home.settings_file):
                self._provider.home.settings_file.unlink()
        # Side by side, so that being offline costs the retries of one account only.
        signing_out = (self._provider.sign_out(account.id) for account in accounts)
        for error in await asyncio.gather(*signing_out, return_exceptions=True):
            if isinstance(error, SiwcError):
                if error.code is not Code.REMOTE_REVOCATION_UNCONFIRMED:
                    raise _stopped(error)
            elif error:
                raise error

    async def erase(self, plan: ResetPlan) -> Outcome:
        """It closes the provider. Stop everything else that writes to the data folder first."""
        running = self._running()
        await self._provider.aclose()
        if _to_revoke(self._accounts()) or (self._is_beside_real_accounts() and not plan.sandbox_only):
            raise _stopped(_changed())
        contents = await asyncio.to_thread(self._contents, plan)
        problems = list(self._unconfirmed(contents))
        for vault in self._vaults(contents.files):
            try:
                await vault.delete_keyring_entry()
            except SiwcError as error:
                if error.code is not Code.KEYRING_UNAVAILABLE:
                    raise _stopped(error) from None
                problems.append(error.replace(next_step=_key_may_be_left()))
        if self._autostart:
            try:
                await asyncio.to_thread(self._autostart.turn_off)
            except SiwcError as error:
                problems.append(
                    error.replace(next_step=tr("Delete it yourself, or the app starts at login."))
                )
        if stuck := await asyncio.to_thread(lambda: list(contents.delete())):
            next_step = tr("Quit DSH and SIWC Desktop, check that file's permissions, then reset again.")
            problems.append(stuck[0].replace(next_step=next_step))
        return Outcome(problems, plan.leaving.edits, [*plan.leaving.warnings, *running])

    async def _plan_leaving(self) -> Leaving:
        return await self._harness.run(plan_leaving, self._home, self._harness.environ)

    def _is_beside_real_accounts(self) -> bool:
        return bool(self._home.sandbox_url) and (self._home.root / "accounts.json").exists()

    def _running(self) -> list[str]:
        profiles = dict.fromkeys(each.title for each in self._provider.running() if each.host)
        text = tr(
            "DSH is running ({profiles}) and may write to the data folder again. "
            "To leave nothing behind, reset while DSH is not running.",
            profiles=listed(profiles),
        )
        return [text] if profiles else []

    async def _plan_accounts(self, plan: ResetPlan, contents: Contents) -> None:
        stored = self._accounts()
        damage, path = self._damage(contents), self._provider.home.accounts_file
        if damage and path in contents.files and is_newer(path, stored.version):
            plan.blockers.append(damage)  # The version that wrote it can still revoke its sign-ins.
        elif damage:
            plan.warnings.append(sentences(damage.message, _cannot_revoke()))
        if accounts := _to_revoke(stored):
            text = tr("Sign out of these accounts, and ask ChatGPT to revoke their access.")
            plan.steps.append(Description(text, listed(account.label for account in accounts)))
            if error := self._settings_to_drop(contents):
                without = tr("ChatGPT will be reached with the system's proxy setting.")
                plan.warnings.append(sentences(error.message, without))
        if any(account.tokens for account in accounts):
            try:
                await self._provider.check_secret_store()
            except SiwcError as error:
                if error.code in KEY_GONE_CODES:
                    plan.warnings.append(sentences(error.message, _cannot_revoke()))
                else:
                    plan.blockers.append(error)
            if any(vault.is_copy for vault in self._vaults([self._home.accounts_file])):
                plan.warnings.append(
                    tr("This folder was copied or moved. Signing out here also signs out the original.")
                )
        for vault in self._vaults(contents.files):
            if vault.store is SecretStore.KEYRING and vault.is_copy:
                text = tr("The key in the system keyring, which the original of this folder may need.")
                plan.staying.append(Description(text, KEYRING_SERVICE))
            elif vault.store is SecretStore.KEYRING:
                plan.steps.append(Description(tr("Delete the key from the system keyring."), KEYRING_SERVICE))
        if stored.proxy_password:
            plan.steps.append(Description(tr("Delete the saved proxy password.")))
        plan.steps, plan.staying = list(dict.fromkeys(plan.steps)), list(dict.fromkeys(plan.staying))

    def _staying(self, plan: ResetPlan, contents: Contents) -> Iterator[Description]:
        if profiles := plan.leaving.staying:
            text = tr("These profiles, which use other accounts than the ones that are removed here.")
            yield Description(text, "\n".join(f"{name}: {launcher.home}" for name, launcher in profiles))
        if plan.sandbox_only:
            yield Description(tr("Everything outside the sandbox, your real accounts and settings included."))
        elif contents.others:
            names = [str(path.relative_to(self._home.root)) for path in contents.others[:_MAX_NAMES]]
            more = ["…"] * (len(contents.others) > _MAX_NAMES)
            yield Description(tr("The other files in the data folder."), listed([*names, *more]))

    def _unconfirmed(self, contents: Contents) -> Iterator[SiwcError]:
        by_hand = tr(Code.REMOTE_REVOCATION_UNCONFIRMED.next_step)
        revocations = self._accounts().revocations
        if labels := [each.label for each in revocations if each.state is not RevocationState.CONFIRMED]:
            cause = tr(
                "ChatGPT did not confirm the revocation for {accounts}, so that access may still be valid.",
                accounts=listed(sorted(labels)),
            )
            yield SiwcError(Code.REMOTE_REVOCATION_UNCONFIRMED, cause)
        if self._damage(contents):
            cause = tr("The accounts file could not be read, so no sign-in was revoked.")
            yield SiwcError(Code.REMOTE_REVOCATION_UNCONFIRMED, cause, sentences(by_hand, _key_may_be_left()))

    def _contents(self, plan: ResetPlan) -> Contents:
        return Contents(self._home, sandbox_only=plan.sandbox_only, keep=plan.leaving.archives)

    def _accounts(self) -> Accounts:
        """Empty if the file is damaged. One that may not be read stops the reset."""
        return _read(self._provider.home.accounts_file) or Accounts()

    def _damage(self, contents: Contents) -> SiwcError | None:
        try:
            self._provider.read_accounts()
        except SiwcError as error:
            # Our lock file shows that sign-ins were saved here, even if the file is no longer recognised.
            path = self._provider.home.accounts_file
            return error if {path, path.with_suffix(".lock")} & set(contents.files) else None
        return None

    def _settings_to_drop(self, contents: Contents) -> SiwcError | None:
        """Damaged settings name no route, and so would keep every revocation from being sent."""
        try:
            self._provider.current_settings()
        except SiwcError as error:
            return error if self._provider.home.settings_file in contents.files else None
        return None

    def _vaults(self, files: Iterable[Path]) -> Iterator[Vault]:
        """One for each accounts file that goes and has a key: the real one, a sandbox's, or both."""
        for path in files:
            if path.name == self._home.accounts_file.name and (stored := _read(path)) and stored.key:
                yield self._provider.open_vault(path)


def _read(path: Path) -> Accounts | None:
    try:
        return Document(path, Accounts()).read()
    except SiwcError as error:
        if error.code is Code.FILE_UNREADABLE:
            raise
        return None


def _to_revoke(stored: Accounts) -> list[Account]:
    return [each for each in stored.accounts if each.tokens or each.status is not Status.SIGNED_OUT]


def _stopped(error: SiwcError) -> SiwcError:
    kept = tr("The reset stopped, and your data was not deleted. Reset again to finish.")
    return error.replace(next_step=sentences(error.next_step, kept))


def _changed() -> SiwcError:
    return SiwcError(
        Code.PLAN_OUTDATED,
        tr("A profile was connected, or an account signed in, in the meantime."),
        next_step="",
    )


def _cannot_revoke() -> str:
    return tr("The sign-ins cannot be revoked from here, so you will have to do that in ChatGPT's settings.")


def _key_may_be_left() -> str:
    return tr("An entry named {name} may be left in the system keyring.", name=KEYRING_SERVICE)
