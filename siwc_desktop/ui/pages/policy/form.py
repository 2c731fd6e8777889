"""A row for each declared setting."""

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import COMPACT_AT, HEADERS, RETRIES, SETTINGS, Topic
from siwc_desktop.core.policy.draft import PolicyDraft
from siwc_desktop.core.policy.quantities import DURATIONS
from siwc_desktop.core.policy.rules import (
    LONG_HEADERS_MS,
    cautions,
    most_retries,
    place_of,
    why_few_retries,
)
from siwc_desktop.ui.kit.groups import Group
from siwc_desktop.ui.kit.layout import vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.setting_row import OnFix, OnType, SettingRow


class Form(QWidget):
    def __init__(self, on_type: OnType, on_fix: OnFix) -> None:
        super().__init__()
        groups = {topic: Group(tr(topic.value)) for topic in Topic}
        self.rows = {
            place_of(key): groups[topic].add(SettingRow(setting, on_type, on_fix))
            for topic in Topic
            for key, setting in SETTINGS.items()
            if setting.topic is topic
        }
        self.setLayout(vbox(*groups.values(), spacing=22))

    def draw(self, draft: PolicyDraft, budget_note: str) -> None:
        notes = {each.place: (each, Tone.WARNING) for each in cautions(draft.review.values)}
        notes |= {each.place: (each, Tone.DANGER) for each in draft.review.problems}
        for place, row in self.rows.items():
            row.draw(draft.typed(row.setting))
            problem, tone = notes.get(place, (None, Tone.NEUTRAL))
            row.note(problem, tone, budget_note if row.setting is COMPACT_AT else "")
        headers = draft.review.values.get(HEADERS.key, HEADERS.default)
        retries = place_of(RETRIES.key)
        limited = headers > LONG_HEADERS_MS and retries not in notes  # A problem gives the reason itself.
        self.rows[retries].subtitle.setText(_retries_limit(headers) if limited else tr(RETRIES.help))


def _retries_limit(headers_ms: int) -> str:
    return tr(
        "At most {most} with a headers timeout of {timeout}. {reason}",
        most=most_retries(headers_ms),
        timeout=DURATIONS.write(headers_ms),
        reason=why_few_retries(),
    )
