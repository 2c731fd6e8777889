import runpy
from pathlib import Path

from tests.support.dsh import write_program


def test_the_demo_starts_where_dshs_runtime_cannot_be_installed(tmp_path, capsys):
    for_demo = runpy.run_path(str(Path(__file__).parent.parent / "scripts" / "prepare.py"))["for_demo"]
    python = write_program(tmp_path / "bin" / "python", f'echo "$@" > "{tmp_path}/asked"; exit 1')
    write_program(tmp_path / "bin" / "pip", "")
    for_demo.__globals__.update(VENV=tmp_path, PROGRAMS=python.parent, PYTHON=python)
    for_demo()
    assert (tmp_path / "asked").read_text().endswith("[demo]\n")
    assert "The demo starts without it" in capsys.readouterr().err
    assert not (tmp_path / "installed[demo]").exists()
