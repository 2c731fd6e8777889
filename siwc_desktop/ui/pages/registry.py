"""The pages, in sidebar order, and their loader. A page's module is imported when it is first needed."""

import pkgutil
from typing import Any, NamedTuple

from siwc_desktop.base.i18n import N_


class Entry(NamedTuple):
    #: As `module:Class`, inside this package.
    page_class: str
    title: str
    #: The tile behind its icon in the sidebar.
    color: str
    #: The module through which the page imports httpx or YAML, if it does. It must not import Qt.
    slow_import: str | None = None

    def load(self) -> Any:
        """The page's class. Call it on the window's thread, because PySide's imports are not thread-safe."""
        return pkgutil.resolve_name(f"{__package__}.{self.page_class}")


PAGES = {
    "activity": Entry("activity.page:ActivityPage", N_("Activity"), "#e5484d"),
    "account": Entry("account.page:AccountPage", N_("Account"), "#2f74ec"),
    "models": Entry("models.page:ModelsPage", N_("Models"), "#8558e6"),
    "policy": Entry("policy.page:PolicyPage", N_("Request policy"), "#6c7484", "core.policy.draft"),
    "timing": Entry("timing.page:TimingPage", N_("Timing"), "#e67e17"),
    "harness": Entry("harness.page:HarnessPage", N_("Harness"), "#22a05a"),
    "compaction": Entry("compaction.page:CompactionPage", N_("Compaction"), "#de4f7c"),
    "network": Entry("network.page:NetworkPage", N_("Network"), "#149bb8", "diagnostics.report"),
}


def preload_pages() -> None:
    """Import every page's `slow_import`. This blocks, so call it on a thread."""
    for entry in PAGES.values():
        if entry.slow_import:
            pkgutil.resolve_name(f"siwc_desktop.{entry.slow_import}:")
