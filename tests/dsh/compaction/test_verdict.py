"""A bundle edited by hand cannot hide a change."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop.base import yaml
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import normalized_text
from siwc_desktop.dsh.compaction.bundle import MANIFEST, fingerprint, read_bundle, write_bundle
from siwc_desktop.dsh.compaction.deploy import plan_install
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import sample_survey
from siwc_desktop.dsh.compaction.verdict import MAX_FINDINGS, judge
from siwc_desktop.dsh.contract import OUR_BACKEND, PATCH, STOCK_BACKEND
from tests.support.presets import TUNED, large_bundle, preset, survey_of

SURVEY = survey_of(TUNED + preset())
BUNDLE = prepare(SURVEY).bundle


def edited(data, old, new):
    assert old.encode() in data
    before, _, after = data.rpartition(old.encode())
    return before + new.encode() + after


def refingerprinted(bundle):
    manifest = json.loads(bundle.manifest)
    manifest["siwc"]["originalFingerprint"] = fingerprint(yaml.load(bundle.original, ""))
    return bundle._replace(manifest=json.dumps(manifest).encode())


def line_of(bundle, finding):
    return normalized_text(bundle.files[finding.file]).split("\n")[finding.line - 1]


def test_the_clean_verdict():
    verdict = judge(prepare(SURVEY, ["mine"]).bundle).against(SURVEY.base.root)
    assert verdict.headline == "One backend replaced; its config moved under “basic”; nothing else changed"
    assert judge(prepare(sample_survey()).bundle).presets == ("coding", "writing")


@pytest.mark.parametrize(
    ("old", "new", "message", "line"),
    [
        ("maxBytes: 1000", "maxBytes: 1", "tool-0 › maxBytes was changed", "maxBytes: 1"),
        ("maxBytes: 1000", "maxBytes: '1000'", "maxBytes was changed", "'1000'"),
        ("maxBytes: 1000", "maxBytes: !!js 1000", "maxBytes was changed", "!!js 1000"),
        ("maxBytes: 1000", "maxBytes: {__jsExpr: run()}", "maxBytes was changed", "run()"),
        ("!!js process", "process", "disabled was changed", "process"),
        ("auto: true", "auto: 1", "basic › auto was changed", "auto: 1"),
        ("                auto: true\n", "", "basic › auto was removed", "auto: true"),
        ("basic:", "extra: 1\n              basic:", "extra was added", "extra"),
        (
            "basic:",
            "summaryTimeoutMs: !!js run()\n              basic:",
            "summaryTimeoutMs was added",
            "run()",
        ),
        ("basic:", "maxSummaryBytes: 0\n              basic:", "maxSummaryBytes was added", "Bytes: 0"),
        (OUR_BACKEND, f"{OUR_BACKEND}\n            disabled: true", "disabled was added", "disabled"),
        (OUR_BACKEND, f"{OUR_BACKEND}x", "name was changed", "compactionx"),
        ("'@example/tool-0'", OUR_BACKEND, "tool-0 › name was changed", OUR_BACKEND),
        (
            "      - id: compaction\n",
            "      - {id: x, name: x}\n      - id: compaction\n",
            "x was added",
            "name: x",
        ),
        ("- id: preset-mine", "- insert: [{name: x}]\n- id: preset-mine", "was added", "name: x"),
        ("- id: preset-mine", "# a\r- {id: x, disabled: true}\n- id: preset-mine", "x was added", "id: x"),
        ("- id: preset-mine", "- insert: [{name: x}]\n  id: preset-mine", "insert was added", "name: x"),
        ("maxBytes: 1000", "maxBytes: &n 1000", "anchor or alias", "&n"),
        ("  disabled: true\n", "", "compaction-basic › disabled was removed", "id: compaction-basic"),
        ("- insert:", "- id: preset-mine\n  insert:", "was added", "insert"),
    ],
)
def test_each_edit_of_the_patch_is_found_at_its_line(old, new, message, line):
    bundle = BUNDLE._replace(patch=edited(BUNDLE.patch, old, new))
    findings = judge(bundle).findings
    assert [each for each in findings if message in each.message and line in line_of(bundle, each)], findings


def test_a_change_of_order_is_found():
    rows = yaml.load(BUNDLE.patch, "")
    rows[-1]["config"]["plugins"].reverse()
    [finding] = judge(BUNDLE._replace(patch=yaml.dump(rows).encode())).findings
    assert "was moved" in finding.message


def test_a_patch_that_replaces_nothing_is_not_a_repair():
    bundle = prepare(SURVEY, ["mine"]).bundle
    [finding] = judge(bundle._replace(patch=bundle.original)).findings
    assert "exactly one backend" in finding.message
    assert not judge(refingerprinted(bundle._replace(original=b"[]", patch=b"[]"))).clean


@given(st.data())
def test_no_edit_that_changes_the_value_is_clean(data):
    start = data.draw(st.integers(0, len(BUNDLE.patch)))
    piece = data.draw(st.sampled_from([b"", b" ", b"\n", b"#", b"x", b"1", b"- ", b"!!js ", b"&a "]))
    patch = BUNDLE.patch[:start] + piece + BUNDLE.patch[start + data.draw(st.integers(0, 30)) :]
    try:
        clean = judge(BUNDLE._replace(patch=patch)).clean
    except SiwcError:
        return
    assert not clean or yaml.same(yaml.load(patch, ""), yaml.load(BUNDLE.patch, ""))


def test_the_same_edit_in_both_files_is_caught_by_the_fingerprint_and_then_by_the_profile():
    both = {name: edited(getattr(BUNDLE, name), "1000", "1") for name in ("original", "patch")}
    [finding] = judge(BUNDLE._replace(**both)).findings
    assert "fingerprint" in finding.message

    forged = refingerprinted(BUNDLE._replace(**both))
    [finding] = judge(forged).against(SURVEY.base.root).findings
    assert line_of(forged, finding).strip() == "maxBytes: 1"
    with pytest.raises(SiwcError, match="differs from the profile"):
        plan_install(judge(forged), SURVEY)


@pytest.mark.parametrize(
    "extra", ["- insert: [{name: x}]\n", "  insert: [{name: x}]\n", "- {id: sandbox, disabled: true}\n"]
)
def test_a_row_smuggled_into_both_files_is_found(extra):
    bundle = BUNDLE._replace(original=BUNDLE.original + extra.encode(), patch=BUNDLE.patch + extra.encode())
    assert "neither a preset nor" in judge(refingerprinted(bundle)).findings[0].message


def test_a_preset_given_twice_is_found():
    one = prepare(SURVEY, ["mine"]).bundle
    twice = refingerprinted(one._replace(original=one.original * 2, patch=one.patch * 2))
    assert "twice" in judge(twice).findings[0].message


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("scripts", {"postinstall": "echo"}),
        ("dependencies", {"x": "1"}),
        ("name", STOCK_BACKEND),
        ("engines", {"dsh": "*"}),
        ("dsh", {"bundle": {"patch": ["./cordis.patch.yml", "./original.yml"]}}),
    ],
)
def test_each_edit_of_the_manifest_is_found_at_its_line(key, value):
    manifest = json.dumps(json.loads(BUNDLE.manifest) | {key: value}, indent=2).encode()
    [finding] = judge(bundle := BUNDLE._replace(manifest=manifest)).findings
    assert finding.file == MANIFEST
    assert line_of(bundle, finding).startswith(f'  "{key}"')


def test_valid_limits_and_comments_may_be_added_by_hand():
    bundle = prepare(SURVEY, ["mine"]).bundle
    patch = edited(bundle.patch, "basic:", "summaryTimeoutMs: 600000  # slow link\n              basic:")
    verdict = judge(bundle._replace(patch=patch))
    assert (verdict.findings, verdict.limits) == ((), {"summaryTimeoutMs": 600_000})


def test_a_bundle_saved_on_windows_is_the_same_but_for_a_bom_that_dsh_cannot_read():
    saved = [b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") for data in BUNDLE.files.values()]
    [finding] = judge(windows := type(BUNDLE)(*saved)).findings
    assert "byte order mark" in finding.message
    assert windows.comparison == BUNDLE.comparison


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (b"{", "understood"),
        (b"{}", "does not belong"),
        (b'{"siwc": {"format": 2}}', "newer"),
        (b"[" * 10**5, "under"),
    ],
)
def test_a_manifest_that_is_not_ours_is_refused(manifest, cause):
    with pytest.raises(SiwcError, match=f"BUNDLE_INVALID.*{cause}"):
        judge(BUNDLE._replace(manifest=manifest))


def test_findings_are_bounded():
    bundle = large_bundle(8000)
    verdict = judge(bundle._replace(patch=bundle.patch.replace(b"maxBytes", b"max")))
    assert len(verdict.findings) == MAX_FINDINGS
    assert verdict.headline.startswith("At least")


@pytest.mark.parametrize(
    "shape", [".{}.swp", ".{}.swo", "{}~", "{}.BAK", "{}.orig", "#{}#", ".#{}", "{}.save.1"]
)
def test_an_editors_file_is_named_with_delete_it(tmp_path, shape):
    write_bundle(BUNDLE, tmp_path / "b", None)
    name = shape.format(PATCH)
    (tmp_path / "b" / name).touch()
    (tmp_path / "b" / "swp.js").touch()

    messages = {each.file: each.message for each in judge(read_bundle(tmp_path / "b")).findings}

    assert messages[name].startswith(name)
    assert [file for file, message in messages.items() if "delete it" in message] == [name]


def test_other_files_in_the_folder_are_reported_and_never_installed(tmp_path):
    write_bundle(BUNDLE, tmp_path / "b", None)
    for name in ("index.js", ".npmrc", ".DS_Store", "Thumbs.db"):
        (tmp_path / "b" / name).touch()

    bundle = read_bundle(tmp_path / "b" / PATCH)

    assert [finding.file for finding in judge(bundle).findings] == [".npmrc", "index.js"]
    assert bundle.files == BUNDLE.files
    (tmp_path / "b" / PATCH).unlink()
    with pytest.raises(SiwcError, match=f"has no {PATCH}"):
        read_bundle(tmp_path / "b")


@pytest.mark.parametrize(
    ("limits", "old", "new", "line"),
    [
        (
            {"summaryTimeoutMs": 600_000},
            "summaryTimeoutMs: 600000",
            "summaryTimeoutMs: 1",
            "summaryTimeoutMs: 1",
        ),
        ({"summaryTimeoutMs": 600_000}, "summaryTimeoutMs: 600000", "", "config:"),
        ({}, " basic:\n", f" maxSummaryBytes: 1\n{' ' * 14}basic:\n", "maxSummaryBytes: 1"),
    ],
)
def test_a_limit_that_differs_between_presets_is_a_finding(limits, old, new, line):
    bundle = prepare(survey_of("".join(map(preset, "abc"))), limits=limits).bundle
    bundle = bundle._replace(patch=bundle.patch.replace(old.encode(), new.encode(), 1))
    verdict = judge(bundle)
    [finding] = verdict.findings
    assert finding.message.startswith("preset-a ")
    assert (line_of(bundle, finding).strip(), verdict.limits) == (line, limits)
