import ast
import pkgutil
from pathlib import Path

PACKAGING = Path(__file__).parents[2] / "packaging"


def test_what_the_build_imports_from_the_app_exists():
    """The suite freezes no app, so a moved name would otherwise show only at release."""
    scripts = [*PACKAGING.glob("*.py"), PACKAGING / "siwc-desktop.spec"]
    names = [
        f"{node.module}:{alias.name}"
        for script in scripts
        for node in ast.walk(ast.parse(script.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("siwc_desktop")
        for alias in node.names
    ]
    assert "siwc_desktop.ui.main:main" in names
    for name in names:
        pkgutil.resolve_name(name)
