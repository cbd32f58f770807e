"""Finding images by the stale paths that exports hold."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from wholeshape.core.errors import InputError
from wholeshape.formats.paths import IMAGE_SUFFIXES, distinct_tails, fold, parts, walk, words

ANNOTATION_WORDS = {"annotation", "annotations", "ann", "anns", "label", "labels"}
SEARCH_DEPTH = 4  # folders below an export in which its images are sought; CVAT's go three deep


class Locator:
    """Finds the images that one annotation file names, wherever the export has been moved."""

    def __init__(self, source: Path, names: Sequence[str]) -> None:
        self.source, self.names = source, names
        self._indexes: dict[tuple[Path, int], dict[str, list[Path]]] = {}

    def __call__(self, name: str) -> Path | None:
        written = self.source.parent / name.replace("\\", "/")
        if os.path.isfile(written):  # noqa: PTH113 - unlike Path.is_file, this takes names that are too long
            return written
        wanted = tuple(map(fold, parts(name)))
        for place in self._places if wanted else ():
            # Namesakes in the export must be told apart by their folders, or one would stand in for another.
            same_name = self._index(*place).get(wanted[-1], ())
            if found := [path for path in same_name if _agree(path, wanted) >= self._needed[wanted]]:
                return self._choose(found, wanted, name)
        return None

    def _choose(self, found: Sequence[Path], wanted: tuple[str, ...], name: str) -> Path:
        hints = set(words(self.source.stem))  # instances_val.json means the images in val/

        def rank(path: Path) -> tuple[int, int, bool]:
            hinted = len(hints & set(words(path.parent.name)))
            return _agree(path, wanted), hinted, "images" in map(fold, path.parts[-3:-1])

        best, *others = sorted(found, key=rank, reverse=True)
        if others and rank(others[0]) == rank(best):
            raise InputError(f"{self.source}: its image {name} could be {best} or {others[0]}")
        return best

    @cached_property
    def _needed(self) -> dict[tuple[str, ...], int]:
        paths = [tuple(map(fold, parts(name))) for name in self.names]
        return {path: len(tail) for path, tail in zip(paths, distinct_tails(paths), strict=True)}

    @cached_property
    def _places(self) -> list[tuple[Path, int]]:
        """Folders, and how deep to look. Only a folder such as annotations/ belongs with all of its neighbours."""
        home = self.source.parent.resolve()
        if ANNOTATION_WORDS & set(words(home.name)[-1:]):
            return [(home / "images", SEARCH_DEPTH), (home.parent, SEARCH_DEPTH)]
        return [(home, SEARCH_DEPTH), (home.parent / "images", SEARCH_DEPTH), (home.parent, 0)]

    def _index(self, folder: Path, depth: int) -> dict[str, list[Path]]:
        if (folder, depth) not in self._indexes:
            index = defaultdict(list)
            for path in walk(folder, IMAGE_SUFFIXES, depth) if folder.is_dir() and os.access(folder, os.R_OK) else ():
                index[fold(path.name)].append(path)
            self._indexes[folder, depth] = index
        return self._indexes[folder, depth]


def _agree(path: Path, wanted: tuple[str, ...]) -> int:
    """How many last parts two paths share."""
    same = [fold(part) == other for part, other in zip(path.parts[::-1], wanted[::-1], strict=False)]
    return [*same, False].index(False)
