"""One page of the manual: Qt reads the Markdown, and this gives it the app's look and its anchors."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import (
    QImageReader,
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFragment,
    QTextFrameFormat,
    QTextLength,
    QTextTable,
)

from siwc_desktop.ui.kit.theme import colors, font, mix

_COMMENT = re.compile(r"^<!--.*?-->\n", re.MULTILINE | re.DOTALL)
#: Four columns or more.
_WIDE_TABLE = re.compile(r"^\|.*\|\n\|(?:[-:]+\|){4,}\n(?:\|.*\|\n)+", re.MULTILINE)
_NEW_LINE = "\N{LINE SEPARATOR}"
_HEADING_SCALES = {1: 1.7, 2: 1.3}
_LINE_HEIGHT_PERCENT = 118
_PROPORTIONAL = QTextBlockFormat.LineHeightTypes.ProportionalHeight.value


def anchor_of(heading: str) -> str:
    """As GitHub makes it, so that one link works in both places."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


class ManualPage(QTextDocument):
    def __init__(self, path: Path, text: str, picture_width: int, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.path = path
        self.dark = colors().dark
        #: The position of each heading.
        self.anchors: dict[str, int] = {}
        self.links: list[str] = []
        self._picture_width = picture_width
        self._headings: Counter[str] = Counter()
        self.setUndoRedoEnabled(False)
        self.setDefaultFont(font(1.05))
        self.setIndentWidth(24)
        self.setBaseUrl(QUrl.fromLocalFile(path))
        features = self.MarkdownFeature.MarkdownDialectGitHub | self.MarkdownFeature.MarkdownNoHTML
        self.setMarkdown(_WIDE_TABLE.sub(_as_entries, _COMMENT.sub("", text)), features)
        self._link, self._code = QTextCharFormat(), QTextCharFormat()
        self._link.setForeground(colors().info)
        self._link.setFontUnderline(True)
        self._code.setFont(font(0.92, mono=True))
        self._entry = QTextCharFormat()
        self._entry.setFont(font(mono=True, bold=True))
        self._shade = mix(colors().card, colors().text, 0.055)
        for block in self._blocks():
            self._style_block(block)
        for frame in self.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                self._style_table(frame)

    def _blocks(self) -> Iterator[QTextBlock]:
        block = self.begin()
        while block.isValid():
            yield block
            block = block.next()

    def _style_block(self, block: QTextBlock) -> None:
        cursor, shape = QTextCursor(block), block.blockFormat()
        is_code = _is_code(block)
        if level := shape.headingLevel():
            self._style_heading(block, level)
            shape.setTopMargin(0 if level == 1 else 22)
            shape.setBottomMargin(8)
        elif is_code:
            shape.setBackground(self._shade)
            shape.setNonBreakableLines(False)
            shape.setTextIndent(8)
            shape.setTopMargin(0 if _is_code(block.previous()) else 6)
            shape.setBottomMargin(0 if _is_code(block.next()) else 12)
        elif not cursor.currentTable():
            shape.setTopMargin(2 if block.textList() else 8)
            shape.setBottomMargin(3 if block.textList() else 8)
            if "\N{OBJECT REPLACEMENT CHARACTER}" not in block.text():  # A picture would grow a gap too.
                shape.setLineHeight(_LINE_HEIGHT_PERCENT, _PROPORTIONAL)
        cursor.setBlockFormat(shape)
        for start, length, look in [
            (each.position(), each.length(), each.charFormat()) for each in _parts(block)
        ]:
            cursor.setPosition(start)
            cursor.setPosition(start + length, QTextCursor.MoveMode.KeepAnchor)
            if look.isImageFormat():
                self._fit_picture(cursor, look)
            elif start == block.position() and _NEW_LINE in block.text():
                cursor.mergeCharFormat(self._entry)
            elif not level and (is_code or look.fontFixedPitch()):
                cursor.mergeCharFormat(self._code)
            if look.isAnchor():
                self.links.append(look.anchorHref())
                cursor.mergeCharFormat(self._link)

    def _style_heading(self, block: QTextBlock, level: int) -> None:
        anchor = anchor_of(block.text())
        repeat = self._headings[anchor]
        self._headings[anchor] += 1
        self.anchors[f"{anchor}-{repeat}" if repeat else anchor] = block.position()
        cursor, look = QTextCursor(block), QTextCharFormat()
        look.setFont(font(_HEADING_SCALES.get(level, 1.1), bold=True))
        cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
        cursor.setCharFormat(look)

    def _fit_picture(self, cursor: QTextCursor, look: QTextCharFormat) -> None:
        picture = look.toImageFormat()
        size = QImageReader(str(self.path.parent / picture.name())).size()
        if size.isValid():
            picture.setWidth(min(size.width(), self._picture_width))
            picture.setHeight(picture.width() * size.height() / size.width())
            cursor.setCharFormat(picture)

    def _style_table(self, table: QTextTable) -> None:
        shape = table.format()
        shape.setWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
        shape.setBorderCollapse(True)
        shape.setBorder(1)
        shape.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        shape.setBorderBrush(colors().outline)
        shape.setCellSpacing(0)
        shape.setCellPadding(6)
        shape.setTopMargin(8)
        shape.setBottomMargin(10)
        table.setFormat(shape)
        for column in range(table.columns()):
            cell = table.cellAt(0, column)
            heading = cell.format()
            heading.setBackground(self._shade)
            cell.setFormat(heading)


def _as_entries(table: re.Match[str]) -> str:
    """A paragraph for each row. The window is too narrow for the columns, and Qt lays them out slowly."""
    heads, _, *rows = ([cell.strip() for cell in line[1:-1].split("|")] for line in table[0].splitlines())
    prose = max(range(1, len(heads)), key=lambda column: sum(len(row[column]) for row in rows))
    entries = []
    for row in rows:
        facts = (f"{heads[n]}: {cell}" for n, cell in enumerate(row) if cell and n not in (0, prose))
        entries.append(_NEW_LINE.join(filter(None, (row[0], row[prose], " · ".join(facts)))))
    return "\n\n".join(entries) + "\n"


def _is_code(block: QTextBlock) -> bool:
    return block.isValid() and block.blockFormat().hasProperty(QTextFormat.Property.BlockCodeFence)


def _parts(block: QTextBlock) -> Iterator[QTextFragment]:
    parts = block.begin()
    while not parts.atEnd():
        yield parts.fragment()
        parts += 1
