import gc
import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from ensemble_repro.cli import repro as command

# As in the command: processes do not fight over the cores, and compiling collects less garbage.
gc.set_threshold(200_000)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

SMALL_SPEC = """\
title: A small one
model: time-domain
parameters:
  K: 2
  dt: 1
  sigma_B2: 0.2
  sigma_J2: 0.3
x:
  t: {from: 0, to: 2, points: 5}
curves:
  eta: [0.5, 1.0]
panels: [eps_g, q]
simulation:
  N: 200
  runs: 32
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test has an empty folder to work in, and a store of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REPRO_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def repro():
    """Runs the command in this process, and insists on the exit code and on no traceback."""

    def run(*arguments, code=0):
        result = CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def executable():
    return str(Path(sys.executable).with_name("repro"))


@pytest.fixture
def write_spec():
    """Writes the small spec, with pairs of old and new text swapped."""

    def write(*swaps, name="my.yaml"):
        text = SMALL_SPEC
        for old, new in zip(swaps[::2], swaps[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
        return name

    return write
