"""The list of models. It paints only the rows in view, however long the catalog is."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, QStringListModel, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.costs import cost_factor
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.ui.kit.labels import shortened
from siwc_desktop.ui.kit.painting import draw_text, fill_rounded, stroke_rounded
from siwc_desktop.ui.kit.theme import colors, font

_Index = QModelIndex | QPersistentModelIndex
#: A width in line heights, so that it grows with the font.
_ROOMY_LINES = 12


def short_size(tokens: int | None) -> str:
    if tokens is None:
        return ""
    if tokens >= 999_500:
        return f"{tokens / 1_000_000:.3g}M"
    return f"{tokens / 1000:.3g}K" if tokens >= 1000 else str(tokens)


class ModelList(QListView):
    def __init__(self, size_of: Callable[[Model], int | None], on_choose: Callable[[Model], object]) -> None:
        super().__init__()
        self.models: Sequence[Model] = ()
        self.size_of = size_of
        self._on_choose = on_choose
        self._names = QStringListModel(self)
        self.setAccessibleName(tr("Models"))
        self.setProperty("bare", True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setUniformItemSizes(True)
        self.setModel(self._names)
        self.setItemDelegate(_Delegate(self))
        self.selectionModel().currentChanged.connect(
            lambda index: index.isValid() and on_choose(self.models[index.row()])
        )

    def set_models(self, models: Sequence[Model], slug: str | None) -> None:
        """List `models`, and choose the one with this slug, or else the first."""
        self.models, names = models, [model.name for model in models]
        if names != self._names.stringList():  # Otherwise the list keeps its scroll position.
            self._names.setStringList(names)
        row = next((row for row, model in enumerate(models) if model.slug == slug), 0)
        if row != self.currentIndex().row():
            self.setCurrentIndex(self._names.index(row))
        elif models:
            self._on_choose(models[row])
        self.viewport().update()


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: ModelList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(0, 2 * self._view.fontMetrics().height() + 22)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        model, scheme = self._view.models[index.row()], colors()
        box = option.rect.adjusted(0, 1, 0, -1)
        line = self._view.fontMetrics().height()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            fill_rounded(painter, box, 7, scheme.selection)
            by_keyboard = self._view.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
            if by_keyboard and self._view.hasFocus():
                stroke_rounded(painter, box, 7, scheme.info, 2)
        words = QRect(box.x() + 11, box.y() + 9, box.width() - 22, line)
        size = short_size(self._view.size_of(model))
        painter.setFont(font(0.92))
        caption = tr("Added by you") if model.added else shortened(model.slug)
        below = words.translated(0, line + 2)
        draw_text(painter, below, size, scheme.muted, Qt.AlignmentFlag.AlignRight)
        below.adjust(0, 0, -painter.fontMetrics().horizontalAdvance(size) - 6, 0)
        draw_text(painter, below, caption, scheme.muted)
        if factor := cost_factor(model.slug):
            cost = tr("{factor} cost", factor=factor)
            if words.width() < _ROOMY_LINES * line:  # The name needs the room.
                cost = factor
            draw_text(painter, words, cost, scheme.muted, Qt.AlignmentFlag.AlignRight)
            words.adjust(0, 0, -painter.fontMetrics().horizontalAdvance(cost) - 6, 0)
        painter.setFont(font(bold=True))
        draw_text(painter, words, shortened(model.name), scheme.text)
        painter.restore()
