import pytest

from siwc_desktop.dsh.host.patch_files import read_patch_file
from siwc_desktop.dsh.plugin.patch_edits import edits_to_leave

OURS = "- id: agent-default-model\n  config:\n    provider: chatgpt-subscription\n    model: m\n"
OTHER = "# Mine\n- id: other\n  disabled: true\n"
AMONG_OTHERS = "- id: acp\n  config:\n    port: 1\n    provider: chatgpt-subscription\n    model: m\n"


@pytest.mark.parametrize(
    ("text", "numbers", "verb"),
    [
        (OURS, [1, 2, 3, 4], "replace"),
        (f"{OTHER}{OURS}\n{OTHER}", [4, 5, 6, 7], "remove"),
        (f"\ufeff{OURS}{OTHER}".replace("\n", "\r\n"), [1, 2, 3, 4], "remove"),
        (
            OURS.replace("- id", "-\n  id").replace(": m", ": >-\n      m") + OTHER,
            [1, 2, 3, 4, 5, 6],
            "remove",
        ),
        (AMONG_OTHERS, [4, 5], "remove"),
        ('[{"id": "x"}, {"id": "acp", "config": {"provider": "chatgpt-subscription"}}]', [1], "choose"),
    ],
)
def test_the_lines_to_remove_leave_a_file_that_dsh_reads(tmp_path, text, numbers, verb):
    (path := tmp_path / "cordis.patch.yml").write_bytes(text.encode())
    [edit] = edits_to_leave(read_patch_file(path))
    lines = text.removeprefix("\ufeff").splitlines()
    assert edit.lines == tuple((number, lines[number - 1]) for number in numbers)
    assert f"{path}, {verb} " in edit.instruction
    if verb == "remove":
        path.write_text("\n".join(line for number, line in enumerate(lines, 1) if number not in numbers))
        assert read_patch_file(path).root.value
        assert edits_to_leave(read_patch_file(path)) == []


def test_another_providers_model_is_left_alone(tmp_path):
    (path := tmp_path / "cordis.patch.yml").write_text(OURS.replace("chatgpt-subscription", "deepseek"))
    assert edits_to_leave(read_patch_file(path)) == []
    assert read_patch_file(tmp_path / "missing.yml") is None
