"""Imports run one way, as the contributors' page says."""

import ast

import pytest

from pavebook.resources import get_project_root

SHARED = {"errors", "files", "parameters", "resources", "wording"}
MAY_IMPORT = {
    "io": {"errors"},
    "schema": SHARED | {"io"},
    "datasets": SHARED | {"io", "schema"},
    "models": set(),
    "plots": {"datasets"},
    "analysis": SHARED | {"cache", "datasets", "models", "plots", "schema"},
    "prediction": SHARED | {"analysis", "datasets", "io", "models", "schema"},
    "publishing": SHARED | {"analysis", "datasets", "io", "plots", "schema"},
    "teaching": SHARED | {"datasets", "plots", "prediction", "publishing"},
}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_beneath_it(layer):
    modules = set()
    for file in (get_project_root() / "src" / "pavebook" / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                modules |= {prefix + alias.name for alias in node.names}
    used = {name.split(".")[1] for name in modules if name.startswith("pavebook.")}
    assert used and used <= MAY_IMPORT[layer] | {layer}
