"""The benchmarks still run against the package. No time is asserted."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"


def output(script, *arguments):
    return subprocess.check_output([sys.executable, BENCHMARKS / script, *arguments], text=True)


@pytest.mark.parametrize("command", ["segment", "complete"])
def test_a_command_is_timed_from_python(data, model, command):
    seconds = json.loads(output("warm.py", command, model, data / "photos/annotations.json"))
    assert seconds.keys() == {"cold", "warm", "batch", "files"}


def test_the_first_papers_experiments_run(data, tmp_path):
    shutil.copytree(data / "teach", tmp_path / "horses")
    for name in ("train", "test"):
        shutil.copy(data / "teach/annotations.json", tmp_path / f"horses/{name}.json")
    script = f"import paper_finder as p; print(p.run(p.Path({str(tmp_path)!r}), '50 examples', 2)[0]['top1'])"
    assert float(subprocess.check_output([sys.executable, "-c", script], cwd=BENCHMARKS)) == 100


def test_every_script_finds_what_it_imports():
    names = ", ".join(path.stem for path in BENCHMARKS.glob("*.py"))
    assert subprocess.run([sys.executable, "-c", f"import {names}"], cwd=BENCHMARKS).returncode == 0
