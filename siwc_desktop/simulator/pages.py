"""The two pages that a browser sees: consent, and an error that never returns to the app."""

from collections.abc import Sequence
from html import escape

from siwc_desktop.simulator.accounts import Account

CONSENT_PATH = "/api/accounts/consent"

_STYLE = """
:root { color-scheme: light dark; --page: #f4f4f5; --card: #fff; --ink: #18181b; --soft: #62626b;
  --line: #dedee3; --note: #fdf1cf }
@media (prefers-color-scheme: dark) { :root { --page: #161618; --card: #232326; --ink: #f4f4f5;
  --soft: #a8a8b1; --line: #3d3d43; --note: #453a17 } }
* { box-sizing: border-box }
body { margin: 0; min-height: 100vh; display: grid; place-items: center; padding: 20px;
  background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif }
main { width: min(460px, 100%); padding: 28px; background: var(--card);
  border: 1px solid var(--line); border-radius: 18px; overflow-wrap: anywhere }
h1 { margin: 18px 0 6px; font-size: 22px; line-height: 1.25 }
p, small { margin: 0; color: var(--soft) }
.note { padding: 8px 12px; border-radius: 8px; background: var(--note); color: var(--ink);
  font-size: 13px }
fieldset { display: grid; gap: 8px; margin: 18px 0; padding: 0; border: 0 }
label { display: flex; align-items: center; gap: 12px; padding: 9px 14px; cursor: pointer;
  border: 1px solid var(--line); border-radius: 12px }
label:has(:checked) { border-color: var(--ink); box-shadow: 0 0 0 1px var(--ink) }
label span { flex: 1 } small { display: block } input { margin: 0; accent-color: var(--ink) }
label b { padding: 2px 10px; border-radius: 99px; background: var(--page); font-size: 12px }
button { width: 100%; margin-top: 8px; padding: 11px; border: 1px solid var(--line);
  border-radius: 99px; background: none; color: inherit; font: inherit; cursor: pointer }
button:first-of-type { background: var(--ink); color: var(--card); font-weight: 600 }
#deny { border-color: transparent; color: var(--soft) }
"""


def _page(title: str, content: str) -> str:
    return (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{_STYLE}</style>'
        '<main><p class="note">This is a simulator. No real account is used.</p>'
        f"<h1>{escape(title)}</h1>{content}</main></html>"
    )


def error_page(code: str, explanation: str) -> str:
    content = f"<p>{escape(explanation)}</p><p><code>{escape(code)}</code></p>"
    return _page("Sign-in did not work", content)


def consent_page(ticket: str, app: str, accounts: Sequence[Account], offer_plan: bool) -> str:
    choices = "".join(
        f'<label><input type="radio" name="account" value="{account.key}"'
        f"{' checked' if account is accounts[0] else ''}>"
        f"<span>{account.email}<small>{account.workspace}</small></span>"
        f"<b>{account.plan}</b></label>"
        for account in accounts
    )
    buttons = {"allow": "Allow" if offer_plan else "Continue"}
    if offer_plan:
        buttons["identity"] = "Allow without plan permission"
    buttons["deny"] = "Deny"
    actions = "".join(
        f'<button id="{value}" name="decision" value="{value}">{label}</button>'
        for value, label in buttons.items()
    )
    asks = " and use your ChatGPT plan" if offer_plan else ""
    return _page(
        f"Sign in to {app}",
        f"<p>This unverified app asks to see your name and email{asks}.</p>"
        f'<form method="post" action="{CONSENT_PATH}">'
        f'<input type="hidden" name="ticket" value="{ticket}">'
        f'<fieldset aria-label="Account">{choices}</fieldset>{actions}</form>',
    )
