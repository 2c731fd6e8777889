"""The self-test, on the real DSH. Each step is shown to fail on a host or a plugin that is broken for it."""

import asyncio
import json
import subprocess
import sys
import tempfile
from contextlib import suppress

import psutil
import pytest

from siwc_desktop.base.codes import Code
from siwc_desktop.core.accounts.keyring import Keyring
from siwc_desktop.diagnostics.findings import Verdict, passed
from siwc_desktop.diagnostics.selftest import Result, SelfTestStep, checks, remembered, sandbox, self_test
from siwc_desktop.diagnostics.selftest.results import remember
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE
from siwc_desktop.dsh.host.archives import Package
from siwc_desktop.ui.shell.demo import MemoryKeyring
from tests.support.dsh import write_program
from tests.support.hosts import has_left
from tests.support.waiting import until

TURN, TITLE, TOOL_CALL, IMAGE, COMPACTION, PARTS = SelfTestStep


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The system's temporary folder. A test must leave it empty, with no process running in it."""
    folder = tmp_path / "temp 临时"
    folder.mkdir(mode=0o700)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert processes_in(folder) == []
    assert list(folder.iterdir()) == []


def processes_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(str(folder)) and not has_left(process):
                found.append(process)
    return found


@pytest.fixture
def run(home, dsh_home, temporary):
    async def run():
        shown = []
        findings = await self_test(home, dsh_home.find().cli, lambda *each: shown.append(each))
        assert shown == list(findings.items())
        assert list(findings) == list(SelfTestStep)
        return findings

    return run


def with_rows(monkeypatch, *rows):
    write = sandbox.write_offline_patch
    monkeypatch.setattr(sandbox, "write_offline_patch", lambda home, *more: write(home, *more, *rows))


def with_plugin_edit(monkeypatch, name, old, new):
    original = sandbox.plugin_package

    def edited(launcher):
        files = original(launcher).files
        assert old.encode() in files[name]
        return Package(PLUGIN_PACKAGE, {**files, name: files[name].replace(old.encode(), new.encode())})

    monkeypatch.setattr(sandbox, "plugin_package", edited)


def failed(findings):
    steps = {step for step, finding in findings.items() if finding.verdict is Verdict.FAILED}
    assert all(findings[step].code is Code.SELF_TEST_FAILED for step in steps)
    return steps


def fake_dsh(dsh_home, tmp_path, task):
    """The real DSH, except that the shell script `task` runs before each task."""
    script = f'if [ "$1" = --profile ]; then\n{task}\nfi\nexec "{dsh_home.command}" "$@"'
    dsh_home.variables["SIWC_DSH"] = str(write_program(tmp_path / "bin" / "dsh", script))


async def test_it_passes_and_leaves_only_its_result(run, home, dsh_home, simulator):
    findings = await run()
    assert {finding.verdict for finding in findings.values()} == {Verdict.PASSED}
    cli = dsh_home.find().cli
    assert remembered(home, cli.path, cli.version).findings == findings
    assert {path.name for path in home.root.iterdir()} <= {"self-test.json", "self-test.lock"}
    assert dsh_home.snapshot() == {}
    assert simulator.requests() == []


async def test_parts_that_are_off_fail_their_steps_and_are_named(run, monkeypatch):
    parts = ("side-calls", "images", "summaries")
    for number, part in enumerate(parts):
        lacking = f"import {{ lacking{number} }} from '@deepseek-ai/dsh-llm';"
        with_plugin_edit(
            monkeypatch, f"{part}.js", "export function apply", f"{lacking} export function apply"
        )
    monkeypatch.setattr(checks, "TITLE_SECONDS", 0.1)
    findings = await run()
    assert failed(findings) == {TITLE, IMAGE, COMPACTION}
    assert findings[PARTS].code is Code.PLUGIN_PART_OFF
    assert all(f"lacking{number}" in findings[PARTS].message for number in range(len(parts)))


async def test_a_host_with_no_file_tools_is_not_blamed_for_compaction(run, monkeypatch):
    with_rows(monkeypatch, {"id": "tool-fs", "disabled": True})
    findings = await run()
    assert failed(findings) == {TOOL_CALL, IMAGE}
    assert findings[COMPACTION].verdict is Verdict.SKIPPED


async def test_an_image_that_ends_the_turn_does_not_fail_compaction(run, monkeypatch):
    throw = "if (JSON.stringify(options.messages).includes('image/png')) throw new Error('no images here');"
    with_plugin_edit(monkeypatch, "index.js", "  stream(options) {", f"  stream(options) {{ {throw}")
    findings = await run()
    assert failed(findings) == {IMAGE}
    assert "no images here" in findings[IMAGE].message


async def test_a_summary_that_is_not_kept_fails_and_so_does_a_silent_plugin(run, monkeypatch):
    with_plugin_edit(monkeypatch, "summaries.js", "finish?.kind === 'stop'", "false")
    with_plugin_edit(monkeypatch, "index.js", "adapter.bridge.report(report)", "report")
    findings = await run()
    assert failed(findings) == {COMPACTION, PARTS}
    assert "did not continue from the summary" in findings[COMPACTION].message


async def test_without_chat_the_rest_is_not_tried(run, monkeypatch, home, dsh_home):
    with_rows(monkeypatch, {"id": PLUGIN_PACKAGE, "disabled": True})
    findings = await run()
    assert [finding.verdict for finding in findings.values()] == [Verdict.FAILED, *[Verdict.SKIPPED] * 5]
    assert "chatgpt-subscription" in findings[TURN].message
    cli = dsh_home.find().cli
    assert remembered(home, cli.path, cli.version).verdict is Verdict.FAILED


async def test_an_answer_that_is_not_shown_fails(run, dsh_home, tmp_path):
    fake_dsh(dsh_home, tmp_path, "exec >/dev/null")
    assert "did not show the model's answer" in (await run())[TURN].message


async def test_dsh_gets_no_key_and_has_a_deadline(run, dsh_home, tmp_path, monkeypatch):
    secrets = ("DEEPSEEK_API_KEY", "OPENAI_API_KEY", "MISE_GITHUB_TOKEN", "ALL_PROXY", "https_proxy")
    dsh_home.variables |= dict.fromkeys(secrets, "the-secret")
    fake_dsh(dsh_home, tmp_path, f'env > "{tmp_path}/env"; cp "$DSH_HOME"/*.yml "{tmp_path}/rows"; sleep 600')
    monkeypatch.setattr(checks, "TASK_SECONDS", 1)
    assert "did not finish within 1 seconds" in (await run())[TURN].message
    variables = (tmp_path / "env").read_text()
    assert "the-secret" not in variables
    assert "DSH_TELEMETRY_DISABLED=1" in variables
    assert {"id": "llm-deepseek", "disabled": True} in json.loads((tmp_path / "rows").read_bytes())


async def test_with_no_file_store_the_key_leaves_the_keyring_again(run, dsh_home, tmp_path, monkeypatch):
    keys, saved = MemoryKeyring(), []

    async def save(_, key_id, key):
        saved.append(key_id)
        await keys.save(key_id, key)

    monkeypatch.setattr(sandbox, "FILE_STORE_OFFERED", False)
    monkeypatch.setattr(Keyring, "save", save)
    monkeypatch.setattr(Keyring, "load", lambda _, key_id: keys.load(key_id))
    monkeypatch.setattr(Keyring, "delete", lambda _, key_id: keys.delete(key_id))
    fake_dsh(dsh_home, tmp_path, "exit 1")
    await run()
    assert [await keys.load(key_id) for key_id in saved] == [None]


async def test_cancelling_while_the_bridge_starts_leaves_nothing(run, home, temporary):
    testing = asyncio.ensure_future(run())
    await until(lambda: any(processes_in(data) for data in temporary.glob("*/data")), timeout=60)
    testing.cancel()
    with pytest.raises(asyncio.CancelledError):
        await testing
    assert processes_in(temporary) == []
    assert not home.root.exists()


def test_a_result_holds_for_one_command_and_version(home, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    for command, version in ((first, "1.0.0"), (second, "1.0.0"), (first, "2.0.0")):
        remember(home, Result(str(command), version, 5, {TURN: passed("Fine.")}))
    assert remembered(home, first, "2.0.0").verdict is Verdict.PASSED
    assert remembered(home, second, "1.0.0")
    assert not remembered(home, first, "1.0.0")
    assert not remembered(home, second, "2.0.0")
    (home.root / "self-test.json").write_text("{")
    assert not remembered(home, first, "2.0.0")


def test_the_widget_loads_nothing_slow():
    code = "import sys, siwc_desktop.ui.pages.self_test; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"aiohttp", "yaml", "httpx", "cryptography"} & set(loaded.stdout.split())
