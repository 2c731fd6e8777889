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
