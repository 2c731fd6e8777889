"""A profile's switch for web search on the plan. It shows what is in force, whoever chose that."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.groups import Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.inputs import Switch
from siwc_desktop.ui.kit.theme import Tone

if TYPE_CHECKING:
    from siwc_desktop.dsh.plugin.web_search import WebSearch


class SearchRow(Row):
    def __init__(self, profile: str, search: WebSearch, on_change: Callable[[bool], object]) -> None:
        self._on_change = on_change
        self.switch = Switch(
            tr("Web search on your plan, in profile {profile}", profile=profile), self._change
        )
        self.switch.setChecked(search.on_plan)
        self.switch.setEnabled(search.override_of(not search.on_plan) is None)
        self.switch.setAccessibleDescription(search.explanation)
        icon = Icon("search", Tone.NEUTRAL, 16)
        super().__init__(tr("Web search on your plan"), search.explanation, self.switch, leading=icon)
        self.below.setContentsMargins(0, 2, 0, 2)

    def _change(self, on: bool) -> None:
        self.subtitle.setText(tr("Changing DSH…"))
        self._on_change(on)
