"""The pages, in sidebar order. A page's module is imported when the page is first needed."""

from typing import NamedTuple

from siwc_desktop.base.i18n import N_


class Entry(NamedTuple):
    title: str
    #: The tile behind its icon in the sidebar.
    color: str


PAGES = {
    "account": Entry(N_("Account"), "#2f74ec"),
    "models": Entry(N_("Models"), "#8558e6"),
    "policy": Entry(N_("Request policy"), "#6c7484"),
    "timing": Entry(N_("Timing"), "#e67e17"),
    "harness": Entry(N_("Harness"), "#22a05a"),
    "compaction": Entry(N_("Compaction"), "#de4f7c"),
    "network": Entry(N_("Network"), "#149bb8"),
}
