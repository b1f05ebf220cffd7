import pytest

from lab.cli import main

USER_MODULE = """
import lab
print("loading")

def loss(x):
    return (x - 3) ** 2

class OffByOneAdam(lab.Adam):
    def rule(self, g, memory, x, t):
        return super().rule(g, memory, x, t + 1)
"""


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch):
    """Return a function that runs `lab` in-process in `tmp_path`, and returns its output."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "custom.py").write_text(USER_MODULE)

    def run_and_capture(*arguments, expected_status=0):
        assert main(arguments) == expected_status
        return capsys.readouterr()

    return run_and_capture
