"""Who may import whom. That a running agent loads no scipy is in fleet/test_processes.py."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
AGENT, COORDINATOR, TESTBED = "strandline_agent", "strandline_coordinator", "strandline_testbed"
SOURCES = {
    ".".join(path.relative_to(ROOT / part).with_suffix("").parts).removesuffix(".__init__"): path
    for part in ("shared", "agent", "coordinator", "testbed")
    for path in (ROOT / part).rglob("*.py")
}


def imports_of(module):
    found = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            found |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return found


def package_of(module):
    return module.partition(".")[0]


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("strandline", {AGENT, COORDINATOR, TESTBED}),
        (AGENT, {COORDINATOR, TESTBED, "scipy", "sklearn", "matplotlib"}),
        (COORDINATOR, {AGENT, TESTBED}),
    ],
)
def test_a_package_imports_only_what_lies_beneath_it(package, forbidden):
    modules = [module for module in SOURCES if package_of(module) == package]
    assert len(modules) > 10
    for module in modules:
        assert not forbidden & set(map(package_of, imports_of(module))), module


@pytest.mark.parametrize("logic", [f"{AGENT}.core.node", f"{COORDINATOR}.core.coordinator"])
def test_the_logic_of_either_side_touches_no_socket_and_no_clock(logic):
    reached, waiting = set(), {logic}
    while waiting:
        reached.add(module := waiting.pop())
        imported = imports_of(module)
        assert not {"asyncio", "socket", "paho", "time"} & set(map(package_of, imported)), module
        waiting |= (imported & SOURCES.keys()) - reached
    assert "strandline.protocol.v1.wire" in reached
