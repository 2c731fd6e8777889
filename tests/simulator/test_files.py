import base64

import pytest

from siwc_desktop.simulator.pdfs import PAGE_TOKENS
from tests.simulator.client import events
from tests.support.pdfs import damaged_pdf, sample_pdf


def with_file(data=None, **fields):
    url = "data:application/pdf;base64," + base64.b64encode(data or sample_pdf()).decode()
    part = {"type": "input_file", "filename": "a.pdf", "file_data": url} | fields
    return {"input": [{"role": "user", "content": [part]}]}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (with_file(filename=None), "missing_required_parameter"),
        (with_file(filename="a.txt"), "unsupported_file"),
        (with_file(file_id="file-1"), "unknown_parameter"),
        (with_file(file_data=base64.b64encode(sample_pdf()).decode()), "invalid_value"),
        (with_file(file_data="data:application/pdf;base64,JVBE Ri0"), "invalid_value"),
        (with_file(b"<html>"), "invalid_file"),
        (with_file(damaged_pdf()), "invalid_file"),
        (with_file() | {"model": "sample-1-text"}, "subscription_sharing_unsupported_capability"),
        ({"text": {"verbosity": "loud"}}, "invalid_value"),
        ({"text": {"length": "low"}}, "unknown_parameter"),
        ({"text": {"verbosity": "low"}, "model": "sample-bare"}, "unsupported_value"),
    ],
)
def test_a_bad_file_or_verbosity_is_refused(user, change, code):
    response = user.respond(**change)
    assert (response.status_code, response.json()["error"]["code"]) == (400, code)


def test_a_file_costs_tokens_by_its_pages(user):
    response = user.respond(**with_file(sample_pdf(pages=3, size=100_000)))
    assert events(response)[-1]["response"]["usage"]["input_tokens"] == pytest.approx(
        3 * PAGE_TOKENS, abs=100
    )
