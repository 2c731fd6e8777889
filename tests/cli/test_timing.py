import json
import time

from click.testing import CliRunner

from siwc_desktop.cli import main
from tests.support.commands import environment
from tests.support.timing import HEADERS_TIMEOUT, completed, store, timed_out


def test_with_no_records_it_says_how_to_start(siwc):
    assert "siwc policy set timing=true" in siwc("timing").stdout


def test_summary_export_and_clear(siwc, home, tmp_path):
    store(home.root / "timing", [completed()] * 5 + [timed_out()] * 3)
    summary = siwc.json("timing")
    assert (summary["enabled"], summary["attempts"], summary["cacheHitRate"]) == (False, 8, 0.9)
    assert summary["outcomes"] == {"OK": 5, HEADERS_TIMEOUT: 3}
    assert summary["stages"]["headers"] == {"count": 5, "medianMs": 800, "p95Ms": 800}
    text = siwc("timing").stdout
    assert "compact long sessions before you raise it" in text
    assert "37.5%" in text

    assert siwc.json("timing", "export", tmp_path / "all.csv")["records"] == 8
    siwc("timing", "clear", stdin="n\n", expect=1)
    assert list((home.root / "timing").glob("*.jsonl"))
    siwc("timing", "clear", "--yes")
    assert not list((home.root / "timing").glob("*.jsonl"))


def test_the_advised_command_works_and_since_filters(home):
    def siwc(*arguments):
        return CliRunner().invoke(main.siwc, arguments, env=environment(home))

    now = time.time()
    store(home.timing_folder, [completed(at=now - 9 * 86_400), *[timed_out(40_000, at=now - 7200)] * 3])
    assert json.loads(siwc("timing", "--since", "7d", "--json").stdout)["outcomes"] == {HEADERS_TIMEOUT: 3}
    assert "in that period" in siwc("timing", "--since", "1h").stdout
    assert ": 3." in siwc("timing", "--since", "7d", "export", str(home.root / "week.csv")).stdout
    assert siwc("timing", "--since", "soon").exit_code == 2
    assert siwc("timing", "--since", "1h", "clear", "--yes").exit_code == 2

    text = siwc("timing").stdout
    assert "ChatGPT did not begin to answer in time." in text
    assert "2 × 2 min = 240 s" in siwc(*text.partition("run: siwc ")[2].splitlines()[0].split()).stdout
    assert "raise the limit" not in siwc("timing").stdout
