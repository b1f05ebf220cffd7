"""The examples in the docs run. `release/test_programs.py` runs those that have not changed."""

import pytest
from examples import ROOT, SLURM_SCRIPT, read_code, read_commands, read_released_pages, run_commands

RELEASED = read_released_pages()
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "experiments/README.md", *ROOT.glob("docs/*.md")]
}


def find_changed_pages(read):
    return [name for name in sorted(PAGES) if read(PAGES[name]) != read(RELEASED.get(name, ""))]


@pytest.mark.parametrize("name", find_changed_pages(lambda page: read_code(page, "python")))
def test_python_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec(read_code(PAGES[name], "python"), namespace)
    assert "lab" in namespace


@pytest.mark.parametrize("name", find_changed_pages(read_commands))
def test_command_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert set(run_commands(read_commands(PAGES[name]))) == {0}


@pytest.mark.parametrize(
    ("name", "language"),
    [("docs/gpus-and-clusters.md", SLURM_SCRIPT), ("experiments/README.md", "sh")],
)
def test_the_examples_that_start_processes_are_the_released_ones(name, language):
    assert read_code(PAGES[name], language) == read_code(RELEASED[name], language) != ""


def test_ci_runs_the_readmes_test_command():
    (command,) = [x for x in read_code(PAGES["README.md"], "sh").splitlines() if "pytest" in x]
    assert command in (ROOT / ".ci" / "run").read_text()
