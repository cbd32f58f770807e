import csv
import shutil
from dataclasses import dataclass

import pytest

from wholeshape.batch.folder import opened
from wholeshape.cli import main
from wholeshape.demonstration import gallery
from wholeshape.demonstration.run import save_examples
from wholeshape.formats.outputs import STATE

TINY = {"frame": (64, 96), "size": 22}


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Tiny gallery scenes: teach/, photos/ and flat/, each with its annotations.json."""
    folder = tmp_path_factory.mktemp("data")
    with opened(folder) as output:
        save_examples(gallery.scenes(6, seed=1, objects=(1, 1), **TINY), output, "teach")
        photos = gallery.scenes(2, seed=2, objects=(1, 2), **TINY) + gallery.scenes(1, seed=3, objects=(0, 0), **TINY)
        save_examples(photos, output, "photos")
        save_examples(gallery.scenes(2, seed=4, objects=(2, 2), style="flat", **TINY), output, "flat")
    return folder


@pytest.fixture(scope="session")
def model(data):
    path = data / "fish.wsm"
    options = ["--preset", "paper", "--effort", "quick", "--upright"]
    assert main(["fit", str(data / "teach/annotations.json"), "-o", str(path), *options]) == 0
    return path


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def refused(self, *words):
        """A non-zero exit, and one line that holds all of these words."""
        return self.status != 0 and len(self.err.splitlines()) == 1 and all(word in self.err for word in words)


@pytest.fixture
def wholeshape(capsys, tmp_path, monkeypatch, data, model):
    """Runs the command in a folder that holds copies of fish.wsm and photos/."""
    shutil.copy(model, tmp_path)
    shutil.copytree(data / "photos", tmp_path / "photos")
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        return Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def contents(tmp_path):
    """Every file of an output folder but its journal."""

    def read(name):
        files = [path for path in (tmp_path / name).rglob("*") if path.is_file() and STATE not in path.parts]
        return {path.relative_to(tmp_path / name).as_posix(): path.read_bytes() for path in files}

    return read


@pytest.fixture
def rows(tmp_path):
    return lambda name: list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))
