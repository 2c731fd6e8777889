import json

from siwc_desktop.core.policy.declarations import SETTINGS


def test_set_show_and_unset(siwc):
    siwc("policy", "set", "responseHeadersTimeoutMs=3 min", "maxRetries=1", "maxEventBytes=1MiB")
    shown = siwc.json("policy", "show")
    assert shown["requestPolicy"]["responseHeadersTimeoutMs"] == 180_000
    assert shown["requestPolicy"]["catalogTimeoutMs"] == 15_000
    assert shown["limits"]["maxEventBytes"] == 1 << 20
    assert shown["explicit"] == ["responseHeadersTimeoutMs", "maxRetries", "maxEventBytes"]

    assert "explicitly to 0 or 1" in siwc("policy", "unset", "maxRetries", expect=1).stderr
    assert "Did you mean maxRetries?" in siwc("policy", "unset", "maxretry", expect=1).stderr
    table = siwc("policy", "unset", "maxEventBytes").stdout
    assert all(key in table for key in SETTINGS)
    assert table.count(" set\n") == 2
    assert "2 × 3 min = 360 s of the 360 s budget" in table


def test_an_assignment_without_a_value_is_wrong_usage(siwc):
    assert "KEY=VALUE" in siwc("policy", "set", "maxRetries", expect=2).stderr


def test_check_lists_every_problem_and_saves_nothing(siwc, home, tmp_path):
    path = tmp_path / "策略.yml"
    path.write_text("maxRetries: always\ntimng: true\n")
    result = siwc("policy", "check", path, "--json", expect=1)
    problems = json.loads(result.stdout)["problems"]
    assert [(each["key"], each["line"], each["fix"]) for each in problems] == [
        ("maxRetries", 1, {"maxRetries": 5}),
        ("timng", 2, {"timing": True}),
    ]
    assert result.stderr.startswith("POLICY_INVALID: maxRetries")
    assert not home.root.exists()


def test_an_export_imports_as_it_was(siwc, tmp_path):
    before = siwc.json("policy", "set", "maxRetries=5", "timing=true", "maxOutputBytes=2MB")
    siwc("policy", "export", tmp_path / "policy.yaml")
    assert siwc.json("policy", "reset")["explicit"] == []
    assert siwc.json("policy", "import", tmp_path / "policy.yaml") == before


def test_a_broken_settings_file_is_reported_and_left_intact(siwc, home):
    home.root.mkdir()
    path = home.root / "settings.json"
    path.write_text("{oops")
    assert siwc("policy", "set", "maxRetries=1", expect=1).stderr.startswith("SETTINGS_INVALID")
    assert path.read_text() == "{oops"


def test_commands_that_run_together_keep_each_others_changes(siwc):
    assignments = ["maxRetries=2", "timing=true", "catalogTimeoutMs=9s"]
    for process in [siwc.start("policy", "set", assignment) for assignment in assignments]:
        process.communicate()
    assert siwc.json("policy", "show")["explicit"] == ["catalogTimeoutMs", "maxRetries", "timing"]


def test_a_compaction_budget_that_would_burn_the_plan_is_refused_and_a_wasteful_one_is_noted(siwc):
    for typed in ("150k", "150,000", "0.15m"):
        result = siwc("policy", "set", f"compactAtTokens={typed}", "--json")
        assert (json.loads(result.stdout)["compaction"]["compactAtTokens"], result.stderr) == (150_000, "")

    refusal = siwc("policy", "set", "compactAtTokens=120", expect=1).stderr
    assert "at least 20,000" in refusal
    assert "compactAtTokens=120,000" in refusal
    assert siwc.json("policy", "show")["compaction"]["compactAtTokens"] == 150_000

    note = siwc("policy", "set", "compactAtTokens=20k").stderr
    assert "summaries cost more than they save" in note
    assert "milliseconds" not in note
    assert not siwc("policy", "set", "compactAtTokens=0").stderr
