"""The pages, in sidebar order. A page's module is imported when the page is first needed."""

from typing import NamedTuple

from siwc_desktop.base.i18n import noted


class Entry(NamedTuple):
    title: str
    #: The tile behind its icon in the sidebar.
    color: str


PAGES = {
    "account": Entry(noted("Account"), "#2f74ec"),
    "models": Entry(noted("Models"), "#8558e6"),
    "policy": Entry(noted("Request policy"), "#6c7484"),
    "timing": Entry(noted("Timing"), "#e67e17"),
    "harness": Entry(noted("Harness"), "#22a05a"),
    "compaction": Entry(noted("Compaction"), "#de4f7c"),
    "network": Entry(noted("Network"), "#149bb8"),
}
