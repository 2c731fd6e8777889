"""The generator and its refusals, on synthetic dumps."""

from dataclasses import replace

import pytest

from siwc_desktop.base import yaml
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.compaction.bundle import APP_LIMIT
from siwc_desktop.dsh.compaction.coverage import coverage_of
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.verdict import judge
from siwc_desktop.dsh.contract import OUR_BACKEND, PRESET_REGISTRY, STOCK_BACKEND, TOP_LEVEL
from siwc_desktop.dsh.states import PresetState
from tests.support.presets import BACKEND, TUNED, group, inserted, preset, survey_of, tool

SECRET = "hunter2-0123456789abcdef"
STOCK = f"'{STOCK_BACKEND}'"


def refusal(survey, *presets):
    with pytest.raises(SiwcError) as raised:
        prepare(survey, presets)
    return raised.value


def backend_of(preset_row):
    return preset_row["config"]["plugins"][-1]["config"][0]


def with_plugin(config):
    return preset(plugins=f"- id: search\n  name: search\n  config:\n    {config}\n{group()}")


def test_only_the_backend_changes_and_expressions_stay_as_written():
    bundle = prepare(survey_of(preset()), limits={"summaryTimeoutMs": 5}).bundle

    assert bundle.original.decode() == preset()
    ours = f"- id: compaction-basic\n  name: {OUR_BACKEND}\n  config:\n    summaryTimeoutMs: 5\n"
    ours += "    basic:\n      thresholdRatio: 0.7\n      auto: true\n"
    assert bundle.patch.decode() == preset(plugins=tool(0) + group(ours))


@pytest.mark.parametrize(("asked", "made"), [((), "abc"), (("b",), "b"), (("c", "a", "c"), "ac")])
def test_one_several_or_all_presets(asked, made):
    verdict = judge(prepare(survey_of("".join(map(preset, "abc"))), asked).bundle)
    assert (verdict.presets, verdict.findings) == (tuple(made), ())


def test_a_top_level_backend_is_switched_off_and_ours_inserted_with_its_keys():
    bundle = prepare(survey_of(f"{TUNED}  inject: [llm]\n")).bundle

    config = {"basic": {"thresholdRatio": 0.7, "auto": True}}
    assert yaml.load(bundle.patch, "") == [
        {"id": "compaction-basic", "name": STOCK_BACKEND, "disabled": True},
        {"insert": [{"id": "compaction-siwc", "name": OUR_BACKEND, "config": config, "inject": ["llm"]}]},
    ]
    assert (judge(bundle).presets, judge(bundle).findings) == ((TOP_LEVEL,), ())


def test_the_installed_limits_are_kept_until_they_are_handed_back_to_the_app():
    limits = {"summaryTimeoutMs": 5, "maxSummaryBytes": 6}
    survey = replace(
        survey_of(preset()), installed_bundle=judge(prepare(survey_of(preset()), (), limits).bundle)
    )
    assert judge(prepare(survey).bundle).limits == limits
    assert judge(prepare(survey, (), {"summaryTimeoutMs": APP_LIMIT}).bundle).limits == {"maxSummaryBytes": 6}


def test_a_preset_inside_a_group_is_patched_by_its_own_id():
    bundle = prepare(survey_of(group(preset(), keys=""))).bundle
    assert bundle.original.decode() == preset()


def test_presets_that_a_bundle_cannot_hold_are_left_out_and_reported():
    dump = preset("good") + preset("twice", group(BACKEND * 2)) + preset("plain", tool(1))
    dump += f"{preset('off')}  disabled: true\n"
    prepared = prepare(survey_of(dump))

    assert prepared.presets == ("good",)
    assert {name: error.code for name, error in prepared.skipped.items()} == {
        "twice": "COMPACTION_OWNER_DUPLICATE"
    }
    states = {each.id: (each.state, each.can_bundle) for each in coverage_of(survey_of(dump)).presets}
    assert states == {
        "good": (PresetState.AUTOMATIC, True),
        "twice": (PresetState.UNKNOWN, False),
        "plain": (PresetState.UNUSED, False),
    }


@pytest.mark.parametrize(
    ("dump", "code", "place"),
    [
        (preset(plugins=group("- {id: x, name: other-engine}\n")), "OWNER_UNKNOWN", "mine › compaction"),
        (preset(plugins=group(f"{BACKEND}- {{id: x, name: {OUR_BACKEND}}}\n")), "OWNER_DUPLICATE", "› x"),
        (preset() + preset().replace("preset-mine", "again"), "OWNER_DUPLICATE", "(again)"),
        (preset() + "- {id: preset-mine, name: other}\n", "OWNER_DUPLICATE", "(preset-mine)"),
        (BACKEND * 2, "OWNER_DUPLICATE", "(compaction-basic)"),
        (preset(plugins="!!js rows()\n"), "GROUP_UNSUPPORTED", "mine › plugins"),
        (preset(plugins=group("!!js rows()\n")), "GROUP_UNSUPPORTED", "mine › compaction"),
        (preset(plugins=group() + "- !!js row()\n"), "GROUP_UNSUPPORTED", "mine"),
        (preset(plugins=group() + "- {id: more, name: 'cordis:include'}\n"), "GROUP_UNSUPPORTED", "› more"),
        (
            preset(plugins=group(f"{BACKEND}  disabled: !!js off()\n")),
            "GROUP_UNSUPPORTED",
            "› compaction-basic",
        ),
        (preset(plugins=group(keys="")), "GROUP_UNSUPPORTED", "› compaction-basic"),
        (group(), "GROUP_UNSUPPORTED", "compaction › compaction-basic"),
        (preset().replace("- id: preset-mine\n ", "-"), "GROUP_UNSUPPORTED", "dsh-agent-preset"),
        (preset(plugins=group() + "- {id: x, name: ./x.js}\n"), "MODULE_RELATIVE", "mine › x"),
        (preset(plugins=group() + "- {id: x, name: ..\\x.js}\n"), "MODULE_RELATIVE", "mine › x"),
    ],
)
def test_a_refusal_names_the_layer_the_place_and_a_remedy(dump, code, place):
    error = refusal(survey_of(dump))
    assert error.code == f"COMPACTION_{code}"
    assert "team-bundle" in error.message
    assert place in error.message
    assert error.next_step


@pytest.mark.parametrize(
    "config",
    [
        f"apiKey: {SECRET}",
        f"env: {{GITHUB_TOKEN: {SECRET}}}",
        f"headers: {{X-Other: Bearer {SECRET}}}",
        f"url: https://me:{SECRET}@example.com/",
        f"url: https://example.com/?api_key={SECRET}",
        f"args: [--password, {SECRET}]",
        f"note: use sk-{SECRET}",
        f"secret: !!js \"'{SECRET}'\"",
    ],
)
def test_a_credential_is_refused_and_never_echoed(config):
    error = refusal(survey_of(with_plugin(config)))
    assert error.code == "COMPACTION_CREDENTIAL_EMBEDDED"
    assert "mine › search" in error.message
    assert SECRET not in str(error)


@pytest.mark.parametrize(
    "config",
    [
        "apiKeyEnv: MY_KEY",
        "apiKey: !!js process.env.MY_KEY",
        "token: ${TOKEN}",
        "maxTokens: 65536",
        "note: The task-scheduler-and-friends API uses Bearer authentication.",
    ],
)
def test_a_reference_to_a_credential_is_not_one(config):
    assert prepare(survey_of(with_plugin(config))).presets == ("mine",)


def test_an_unknown_preset_another_version_and_nothing_to_do():
    assert "mine" in refusal(survey_of(preset()), "mien").next_step
    assert refusal(survey_of(preset(plugins=tool(1)))).code == "COMPACTION_NOTHING_TO_REPAIR"
    newer = survey_of(preset(), version="0.2.2")
    assert refusal(newer).code == "COMPACTION_DSH_UNSUPPORTED"


def test_a_preset_that_the_user_defines_gets_no_bundle():
    error = refusal(survey_of(preset(), f"# Mine\n{inserted(preset())}"), "mine")
    assert error.code == "COMPACTION_OVERRIDDEN"
    assert "mine.yml, line 3 (preset-mine)" in error.message


@pytest.mark.parametrize(
    "entry", ["{id: preset-mine, disabled: false}", "{id: preset-mine, name: x, config: {}}"]
)
def test_a_patch_that_leaves_the_config_alone_overrides_nothing(entry):
    assert prepare(survey_of(preset(), f"- {entry}\n")).presets == ("mine",)


def test_an_edit_that_would_reach_other_rows_is_refused():
    text = preset(plugins=group(f"- name: &stock {STOCK}\n") + "- {name: x, config: *stock}\n")
    assert refusal(survey_of(text)).code == "COMPACTION_GROUP_UNSUPPORTED"


def test_the_users_say_in_a_top_level_backend():
    for patch in (
        inserted(TUNED),
        "- {id: compaction-basic, disabled: false}",
        "- {id: compaction-siwc, disabled: true}",
    ):
        error = refusal(survey_of(TUNED, patch))
        assert (error.code, "mine.yml, line" in error.message) == ("COMPACTION_OVERRIDDEN", True)
    assert prepare(survey_of(TUNED, "- {id: compaction-basic, config: {auto: true}}\n")).presets == (
        TOP_LEVEL,
    )


def test_a_backend_for_the_whole_profile_is_refused_beside_presets():
    survey = survey_of(f"- id: registry\n  name: '{PRESET_REGISTRY}'\n{BACKEND}{preset()}")
    whole, mine = coverage_of(survey).presets
    assert (whole.state, whole.can_bundle, mine.can_bundle) == (PresetState.AUTOMATIC, False, True)
    assert prepare(survey).presets == ("mine",)
    assert refusal(survey, TOP_LEVEL).code == "COMPACTION_GLOBAL_BACKEND"
