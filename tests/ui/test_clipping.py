"""No placeholder, default or label is cut short, in the smallest window and a wide font."""

import pytest
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QLineEdit, QStyle, QStyleOptionFrame

from siwc_desktop.base.i18n import LANGUAGES, tr, use_language
from siwc_desktop.ui.kit.buttons import Button
from siwc_desktop.ui.kit.inputs import Combo, Field
from siwc_desktop.ui.kit.labels import Label
from siwc_desktop.ui.pages.registry import PAGES
from tests.support.timing import assorted, store
from tests.support.waiting import until
from tests.support.window import click, find, go, open_window, settle, type_into, visible


def text_room(field):
    option = QStyleOptionFrame()
    field.initStyleOption(option)
    inside = field.style().subElementRect(QStyle.SubElement.SE_LineEditContents, option, field)
    return inside.width() - field.textMargins().left() - 4  # Qt keeps two pixels free at each end.


def clipped(root):
    found = []
    for field in visible(root, QLineEdit):
        texts = (field.placeholderText(), field.text())
        found += [text for text in texts if field.fontMetrics().horizontalAdvance(text) > text_room(field)]
    for widget in (*visible(root, Label), *visible(root, Button), *visible(root, Combo)):
        needed = widget.sizeHint() if isinstance(widget, Combo) else widget.minimumSizeHint()
        if widget.width() < needed.width() or widget.mapTo(root, widget.rect().topRight()).x() > root.width():
            found.append(widget.currentText() if isinstance(widget, Combo) else widget.text())
    return found


@pytest.fixture
def wide_font(qapp):
    usual = qapp.font()
    qapp.setFont(QFont("DejaVu Sans", 11))
    yield
    qapp.setFont(usual)


@pytest.fixture(params=LANGUAGES)
def language(request):
    use_language(request.param)
    yield
    use_language("en")


async def test_nothing_is_clipped_on_any_page(signed_in, wide_font, language):
    await signed_in.acknowledge_plan_notice()
    await signed_in.catalog()
    store(signed_in._parts.timing.folder, assorted(40))
    found = {}
    async with open_window(signed_in, size=(800, 560), environ={"PATH": ""}) as window:
        for name in PAGES:
            page = await go(window, name)
            if name == "timing":
                await until(lambda page=page: page.summary)
            if name == "network":
                await click(page, tr("Run checks"))
                await click(page, "SOCKS5")
                type_into(find(page, tr("Proxy port")), "65535")
            await settle()
            found[name] = clipped(window)
    assert {name: texts for name, texts in found.items() if texts} == {}


async def test_a_field_makes_room_for_a_long_placeholder(provider):
    async with open_window(provider, "timing") as window:
        field = window.page.add(Field("Name", "A long placeholder", width=40))
        await settle()
        assert clipped(window) == []
        field.setFixedWidth(40)
        await settle()
        assert clipped(window) == ["A long placeholder"]
