"""The page that the browser ends on. It loads nothing and runs nothing, as its address holds the code."""

from html import escape

from siwc_desktop.core.names import APP_NAME

HEADERS = [
    ("Content-Type", "text/html; charset=utf-8"),
    ("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"),
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "no-referrer"),
    ("Connection", "close"),
]

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { margin: 0; min-height: 100vh; display: grid; place-items: center; background: #f5f5f7; color: #1d1d20 }
main { max-width: 26rem; margin: 1.5rem; padding: 2.5rem; border-radius: 1rem; background: #fff;
       text-align: center }
b { display: inline-grid; place-items: center; width: 3rem; height: 3rem; border-radius: 50%;
    font-size: 1.5rem; color: #fff; background: #b3261e }
b.good { background: #1a7f4b }
h1 { margin: 1rem 0 .5rem; font-size: 1.4rem }
p { margin: .5rem 0; opacity: .8 }
footer { margin-top: 1.5rem; font-size: .85rem; opacity: .65 }
@media (prefers-color-scheme: dark) {
  body { background: #1c1c1f; color: #f2f2f4 }
  main { background: #2a2a2e }
}
"""


def render(title: str, *paragraphs: str, succeeded: bool = False) -> bytes:
    mark = '<b class="good" aria-hidden="true">✓</b>' if succeeded else '<b aria-hidden="true">!</b>'
    text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    return (
        '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)} – {APP_NAME}</title><style>{_STYLE}</style>"
        f"<main>{mark}<h1>{escape(title)}</h1>{text}<footer>{APP_NAME}</footer></main>"
    ).encode()
