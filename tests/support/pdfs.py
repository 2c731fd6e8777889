"""PDFs to attach, and what became of them in a request."""

import binascii
import random

from siwc_desktop.simulator.pdfs import content_of


def sample_pdf(text="Hello", *, pages=1, size=0):
    """A valid PDF that shows `text` on each page. Incompressible bytes fill it up to `size`."""

    def stream(data):
        return b"<</Length %010d>>\nstream\n%b\nendstream" % (len(data), data)

    def build(filler):
        kids = b" ".join(b"%d 0 R" % (5 + page) for page in range(pages))
        font = b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        objects = [
            b"<</Type/Catalog/Pages 2 0 R>>",
            b"<</Type/Pages/Count %d/Kids[%b]/MediaBox[0 0 595 842]%b>>" % (pages, kids, font),
            stream(b"BT /F 24 Tf 72 760 Td <%b> Tj ET" % binascii.hexlify(text.encode())),
            stream(filler),
            *[b"<</Type/Page/Parent 2 0 R/Contents 3 0 R>>"] * pages,
        ]
        body, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
        for number, content in enumerate(objects, 1):
            table += b"%010d 00000 n \n" % len(body)
            body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
        trailer = b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%010d\n%%%%EOF\n" % (
            len(objects) + 1,
            len(body),
        )
        return body + table + trailer

    return build(random.Random(text).randbytes(max(0, size - len(build(b"")))))


def damaged_pdf(text="Hello"):
    return sample_pdf(text)[:-40]


def _parts(record, kind):
    lists = (item["content"] for item in record.body["input"] if item.get("role") == "user")
    return [part for parts in lists for part in parts if part["type"] == kind]


def files_of(record):
    """The name and bytes of each inline file."""
    return [(part["filename"], content_of(part)) for part in _parts(record, "input_file")]


def reasons_of(record):
    """Why each other PDF is not included."""
    found = (
        part["text"].partition("This PDF is not included in the conversation. ")
        for part in _parts(record, "input_text")
    )
    return [rest.partition(" Use a tool")[0] for _, mark, rest in found if mark]


def images_of(record):
    """The URL of each image, whether a user or a tool gave it."""
    lists = (item.get("content", item.get("output")) for item in record.body["input"])
    parts = (part for each in lists if isinstance(each, list) for part in each)
    return [part["image_url"] for part in parts if part["type"] == "input_image"]
