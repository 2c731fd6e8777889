"""A picture of one attempt's clocks, and of the worst-case wait for headers against its budget."""

import math
from collections.abc import Collection

from PySide6.QtCore import QLineF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import HEADERS, IDLE, RETRIES, TOTAL, Policy, Setting
from siwc_desktop.core.policy.quantities import DURATIONS
from siwc_desktop.core.policy.rules import BUDGET_MS, Budget
from siwc_desktop.ui.kit.groups import Card, padded
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, hbox, vbox
from siwc_desktop.ui.kit.painting import draw_text, fill_rounded, painting
from siwc_desktop.ui.kit.theme import Tone, colors, font, mix

_GAP = 3
_CENTER = Qt.AlignmentFlag.AlignHCenter


class Picture(Card):
    def __init__(self) -> None:
        self.clocks = _Clocks()
        self.sum = Label("", Style.MUTED, wrap=False)
        self._bar = _BudgetBar()
        caveat = tr(
            "This is not a deadline for the whole step: preparing, backoff and streaming take extra time."
        )
        heading = hbox(Label(tr("Worst-case wait for headers"), wrap=False), STRETCH, self.sum)
        super().__init__(
            padded(self.clocks), padded(vbox(heading, self._bar, Label(caveat, Style.CAPTION), spacing=5))
        )

    def draw(self, policy: Policy, unknown: Collection[str]) -> None:
        """The keys in `unknown` hold something that is not a value, so nothing is claimed about them."""
        self.clocks.set(policy, unknown)
        if HEADERS.key in unknown or RETRIES.key in unknown:
            self._bar.set(None)
            self.sum.setText(tr("Unknown"))
            self.sum.set_tone(None)
            return
        budget = Budget.of(policy)
        fields = {"sum": str(budget), "budget": BUDGET_MS // 1000}
        self._bar.set(budget)
        self.sum.setText(
            tr("{sum}, over the {budget} s budget", **fields)
            if budget.exceeded
            else tr("{sum} of the {budget} s budget", **fields)
        )
        self.sum.set_tone(Tone.DANGER if budget.exceeded else None)


class _Clocks(QWidget):
    """Longer clocks are wider, but not to scale: 30 minutes would leave 60 seconds no room."""

    def __init__(self) -> None:
        super().__init__()
        self.setFont(font(0.92))
        self._line = self.fontMetrics().height()
        self.setFixedHeight(3 * self._line + 28)
        self.setAccessibleName(tr("The clocks of one attempt"))
        self.set(Policy(), ())

    def set(self, policy: Policy, unknown: Collection[str]) -> None:
        def limit(setting: Setting) -> str:
            return "?" if setting.key in unknown else DURATIONS.write(setting.value_in(policy))

        self._policy = policy
        self._headers = tr("Headers ≤ {limit}", limit=limit(HEADERS))
        self._stream = tr("Stream ≤ {limit}", limit=limit(TOTAL))
        self._idle = tr("Each silence ≤ {limit}", limit=limit(IDLE))
        self.setAccessibleDescription(f"{self._headers}; {self._stream}; {self._idle}")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme, line, measure = colors(), self._line, self.fontMetrics().horizontalAdvance
        policy, preparing = self._policy, tr("Preparing")
        prepare = QRect(0, line + 5, measure(preparing) + 22, line + 13)
        room = self.width() - prepare.width() - 2 * _GAP
        headers_weight = _weight(policy.response_headers_timeout_ms)
        total_weight = _weight(policy.stream_total_timeout_ms)
        width = round(room * headers_weight / (headers_weight + total_weight))
        width = max(min(width, room - measure(self._idle) - 70), measure(self._headers) + 22)
        headers = QRect(prepare.right() + 1 + _GAP, prepare.top(), width, prepare.height())
        stream = QRect(headers.right() + 1 + _GAP, prepare.top(), room - width, prepare.height())
        with painting(self) as painter:
            for box, words, fill, ink in (
                (prepare, preparing, scheme.control, scheme.muted),
                (headers, self._headers, scheme.accent, scheme.on_accent),
                (stream, self._stream, mix(scheme.card, scheme.info, 0.18), scheme.text),
            ):
                fill_rounded(painter, box, 6, fill)
                draw_text(painter, box, words, ink, _CENTER)
            for box, moment in ((headers, tr("Request sent")), (stream, tr("Reply begins"))):
                fill_rounded(painter, QRectF(box.left() - 2, 1, 1, box.top() + 1), 0, scheme.faint)
                draw_text(painter, QRect(box.left() + 5, 0, box.width() - 10, line), moment, scheme.muted)
            self._draw_silence(painter, stream, min(1, _weight(policy.stream_idle_timeout_ms) / total_weight))

    def _draw_silence(self, painter: QPainter, stream: QRect, share: float) -> None:
        words = self.fontMetrics().horizontalAdvance(self._idle) + 2
        left, top = stream.left() + 0.5, stream.bottom() + 9
        right = left + max(8, round((stream.width() - words - 9) * share))
        middle = top + self._line // 2 + 0.5
        painter.setPen(QPen(colors().info, 1))
        painter.drawLine(QLineF(left, middle, right, middle))
        for end in (left, right):
            painter.drawLine(QLineF(end, middle - 4, end, middle + 4))
        draw_text(painter, QRect(round(right) + 7, top, words, self._line), self._idle, colors().muted)


def _weight(milliseconds: int) -> float:
    return math.pow(milliseconds, 0.25)


class _BudgetBar(QWidget):
    """A piece for each attempt. What passes the budget's mark is red."""

    def __init__(self) -> None:
        super().__init__()
        self._budget: Budget | None = None
        self.setFixedHeight(16)

    def set(self, budget: Budget | None) -> None:
        self._budget = budget
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme, budget = colors(), self._budget
        with painting(self) as painter:
            if not budget or budget.worst_ms < BUDGET_MS:
                fill_rounded(painter, QRectF(0, 4, self.width(), 8), 4, scheme.control)
            if not budget:
                return
            scale = (self.width() + _GAP) / max(BUDGET_MS, budget.worst_ms)
            self._draw_attempts(painter, budget, scale, scheme.accent)
            if budget.exceeded:
                mark = round(BUDGET_MS * scale - _GAP / 2)
                painter.setClipRect(mark, 0, self.width(), self.height())
                self._draw_attempts(painter, budget, scale, scheme.danger)
                painter.setClipping(False)
                fill_rounded(painter, QRectF(mark - 1, 0, 2, 16), 1, scheme.text)

    def _draw_attempts(self, painter: QPainter, budget: Budget, scale: float, color: QColor) -> None:
        pitch = max(budget.headers_ms * scale, 2 * _GAP)
        for attempt in range(budget.attempts):
            fill_rounded(painter, QRectF(attempt * pitch, 4, pitch - _GAP, 8), 4, color)
