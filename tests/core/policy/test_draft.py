import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.policy.declarations import HEADERS, IDLE, RETRIES
from siwc_desktop.core.policy.draft import PolicyDraft
from siwc_desktop.core.settings import SettingsFile


@pytest.fixture
def file(tmp_path):
    return SettingsFile(tmp_path / "settings.json")


def test_set_to_the_default_is_a_change_and_another_spelling_is_not():
    draft = PolicyDraft({IDLE.key: 90_000})
    draft.type(IDLE, "1.5 min")
    assert (draft.changed, draft.typed(IDLE)) == (False, "90 s")
    draft.type(RETRIES, "5")
    assert draft.changed
    draft.type(RETRIES, " ")
    assert not draft.changed


async def test_unreadable_text_keeps_the_form_and_cannot_be_saved(file):
    draft = PolicyDraft({})
    draft.type_text("maxRetries: 2")
    draft.type_text("maxRetries: [")
    assert draft.typed(RETRIES) == "2"
    with pytest.raises(SiwcError, match="YAML_INVALID"):
        await draft.save(file.edit_policy)
    assert not file.path.exists()


def test_a_draft_without_edits_follows_the_file():
    draft = PolicyDraft({})
    assert draft.notice({RETRIES.key: 3})
    assert (draft.typed(RETRIES), draft.changed, draft.changed_elsewhere) == ("3", False, [])


async def test_a_change_made_elsewhere_is_never_overwritten(file):
    draft = PolicyDraft({})
    draft.type(HEADERS, "30s")
    theirs = {RETRIES.key: 2, HEADERS.key: 10_000}
    SettingsFile(file.path).update_blocking(lambda stored: stored.with_policy(theirs))
    with pytest.raises(SiwcError, match="POLICY_CONFLICT"):
        await draft.save(file.edit_policy)
    assert file.read().policy_values == theirs

    assert not draft.notice(theirs)
    assert draft.changed_elsewhere == [HEADERS, RETRIES]
    draft.merge()
    await draft.save(file.edit_policy)
    assert file.read().policy_values == {RETRIES.key: 2, HEADERS.key: 30_000}
    assert not draft.changed


def test_merging_keeps_an_unfinished_edit_and_a_removal():
    draft = PolicyDraft({RETRIES.key: 1})
    draft.type(IDLE, "soon")
    draft.type(RETRIES, "")
    draft.notice({IDLE.key: 5000, RETRIES.key: 2})
    draft.merge()
    assert (draft.typed(IDLE), draft.typed(RETRIES)) == ("soon", "")
