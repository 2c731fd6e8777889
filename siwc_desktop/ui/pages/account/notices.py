"""What is stored about usage limits and sign-outs, so it is still shown after a restart."""

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.store import Account, Revocation, RevocationState
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.text import ago
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page

# OpenAI documents no address for that settings page, so the notice gives the way in words.
_CHATGPT_URL = "https://chatgpt.com/"


def limit_notice(page: Page, account: Account, reached_at: float) -> Notice:
    return Notice(
        Tone.WARNING,
        tr("Usage limit reached"),
        tr("ChatGPT refused a request. The limit may be your plan's, or the one that you set for this app."),
        page.manage_usage_button(Kind.PRIMARY),
        detail=f"{account.label} · {ago(page.provider.clock() - reached_at)}",
        on_dismiss=lambda: page.run(page.provider.dismiss_limit(account.id)),
    )


def revocation_notice(page: Page, revocation: Revocation, account: Account | None) -> Notice:
    def dismiss() -> None:
        page.run(page.provider.dismiss_revocation(revocation.account_id))

    detail = f"{revocation.label} · {ago(page.provider.clock() - revocation.at)}"
    match revocation.state:
        case RevocationState.REVOKING:
            text = tr("ChatGPT is being asked to revoke this sign-in. If you quit, that resumes next time.")
            return Notice(Tone.INFO, tr("Revoking access…"), text, detail=detail)
        case RevocationState.CONFIRMED:
            text = tr("ChatGPT revoked this sign-in, and its tokens are deleted from this computer.")
            return Notice(Tone.SUCCESS, tr("Revocation confirmed"), text, detail=detail, on_dismiss=dismiss)
        case RevocationState.UNCONFIRMED:
            text = tr(
                "The tokens are deleted here, but may still be valid. To be sure, disconnect SIWC Desktop in "
                "ChatGPT: Settings > Security and login > Sign in with ChatGPT."
            )
            title = tr("Revocation not confirmed")
            if account and account.tokens:
                title = tr("An earlier sign-in may still be valid")
                text = tr(
                    "Its revocation was not confirmed. To be sure, disconnect SIWC Desktop in ChatGPT "
                    "(Settings > Security and login > Sign in with ChatGPT), then sign in here again."
                )
            settings = Button(tr("Open ChatGPT"), lambda: page.open_url(_CHATGPT_URL), icon="external")
            return Notice(Tone.WARNING, title, text, settings, detail=detail, on_dismiss=dismiss)
