"""What is in force in each preset, on synthetic dumps."""

from dataclasses import replace

import pytest

from siwc_desktop.core.policy.declarations import resolve
from siwc_desktop.dsh.compaction.composition import Composition
from siwc_desktop.dsh.compaction.coverage import coverage_of
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.verdict import judge
from siwc_desktop.dsh.contract import OUR_BACKEND
from siwc_desktop.dsh.states import PresetState
from tests.support.presets import BACKEND, PROVIDER, group, inserted, preset, survey_of, tool

BADGE = "- {id: badge, name: dsh-compaction-badge}\n"
COMMAND = "- {id: command, name: '@deepseek-ai/dsh-command-compact'}\n"


def ours(config="{}"):
    return f"- id: ours\n  name: {OUR_BACKEND}\n  config: {config}\n"


def own(rows, **options):
    text = preset(plugins=group(rows))
    return survey_of(text, inserted(text), **options)


def without_plugin(survey):
    bare = Composition(survey.effective.text.replace(PROVIDER, ""))
    return replace(survey, effective=bare, base=bare)


def bundled(now):
    """With a bundle made from `preset()`, on a DSH whose preset is `now`."""
    bundle = prepare(survey_of(preset())).bundle
    effective = survey_of(bundle.patch.decode()).effective
    return replace(survey_of(now), effective=effective, has_bundle=True, installed_bundle=judge(bundle))


CASES = {
    "stock": (survey_of(preset()), PresetState.AUTOMATIC, True),
    "top level": (survey_of(BACKEND), PresetState.AUTOMATIC, True),
    "top level in a group": (survey_of(group()), PresetState.AUTOMATIC, False),
    "the user's own": (own(BACKEND), PresetState.AUTOMATIC, False),
    "another version": (survey_of(preset(), version="0.3.0"), PresetState.AUTOMATIC, False),
    "our row on another version": (own(ours("{x: 1}"), version="0.3.0"), PresetState.AUTOMATIC, False),
    "badge at the top": (survey_of(BADGE + preset()), PresetState.AUTOMATIC, True),
    "badge beside a top-level backend": (survey_of(BADGE + BACKEND), PresetState.AUTOMATIC, True),
    "badge in the group": (survey_of(preset(plugins=group(BACKEND + BADGE))), PresetState.AUTOMATIC, True),
    "badge alone": (survey_of(preset(plugins=BADGE)), PresetState.UNUSED, False),
    "switched off": (own(f"{BACKEND}  disabled: true\n{COMMAND}"), PresetState.UNUSED, False),
    "another engine": (own("- {id: x, name: digest}\n"), PresetState.OTHER_ENGINE, False),
    "computed": (own("!!js rows()\n"), PresetState.UNKNOWN, False),
    "our row": (own(ours()), PresetState.OWN_ROW, False),
    "bundle": (bundled(preset()), PresetState.BUNDLE, False),
    "stale": (bundled(preset(plugins=tool(1) + group())), PresetState.STALE, True),
    "no plugin": (without_plugin(survey_of(preset())), PresetState.NEEDS_PLUGIN, True),
    "our row and no plugin": (without_plugin(own(ours())), PresetState.BROKEN, False),
}


@pytest.mark.parametrize("case", CASES)
def test_each_state_and_only_a_backend_that_does_not_load_is_a_fault(case):
    survey, state, can_bundle = CASES[case]
    coverage = coverage_of(survey)
    assert [(each.state, each.can_bundle) for each in coverage.presets] == [(state, can_bundle)]
    assert (coverage.fault is not None) == (state is PresetState.BROKEN)
    assert (coverage.stale_note is not None) == (state is PresetState.STALE)


def test_a_presets_own_limit_outranks_the_apps():
    def limits(survey):
        [found] = coverage_of(survey).presets
        return list(found.limits(resolve({"summaryTimeoutMs": 7000, "maxSummaryBytes": 8000})).values())

    assert limits(own(BACKEND)) == limits(bundled(preset())) == [7000, 8000]
    assert limits(own(ours("{maxSummaryBytes: 9e3}"))) == [7000, 9000]
    assert limits(own(ours("{summaryTimeoutMs: !!js wait}"))) == [None, 8000]
    assert limits(own(ours("{maxSummaryBytes: 9000}"), version="0.3.0")) == [7000, 8000]
    assert limits(own("- {id: x, name: digest}\n")) == []


def test_a_stale_preset_that_now_holds_a_credential_is_not_shown():
    rows = "- {id: search, name: search, config: {apiKey: hunter2}}\n"
    [found] = coverage_of(bundled(preset(plugins=rows + group()))).presets
    assert (found.state, found.drift, found.can_bundle) == (PresetState.STALE, None, False)


@pytest.mark.parametrize(
    ("config", "refused"),
    [
        ("{thresholdRatio: 0.7}", "thresholdRatio"),
        ("{summaryTimeoutMs: 0}", "summaryTimeoutMs"),
        ("{summaryTimeoutMs: 2147483648}", "summaryTimeoutMs"),
        ("{summaryTimeoutMs: .inf}", "summaryTimeoutMs"),
        ("{maxSummaryBytes: '9'}", "maxSummaryBytes"),
        ("{maxSummaryBytes: null}", "maxSummaryBytes"),
        ("{basic: [1]}", "basic"),
        ("fast", "config"),
        ("{summaryTimeoutMs: 6e5, maxSummaryBytes: !!js size, basic: {auto: true}}", None),
        ("null", None),
    ],
)
def test_a_config_that_our_backend_refuses_is_a_fault(config, refused):
    for survey in (survey_of(ours(config)), own(ours(config))):
        [found] = coverage_of(survey).presets
        assert found.state is (PresetState.BROKEN if refused else PresetState.OWN_ROW)
        assert not refused or found.fault.message.endswith(f"› {refused}).")
