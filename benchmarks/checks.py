"""How often the `check` column marks the images that were counted badly, and those that were counted well.

python benchmarks/checks.py TRUTH.json OUT [TRUTH.json OUT ...]
"""

import argparse
import csv
from collections import Counter, defaultdict
from itertools import batched
from pathlib import Path

from bench import show

from wholeshape.core.contract import ACCEPTED
from wholeshape.formats.outputs import IMAGES, RESULTS
from wholeshape.formats.read import read_annotations

BADLY, WELL = "Off by over a quarter, and by over two", "Within 5%"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", nargs="+", type=Path, help="a COCO file, and the folder that `segment` made of it")
    marks = defaultdict(Counter)
    for truth, output in batched(parser.parse_args().pairs, 2, strict=True):
        with (output / IMAGES).open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        entries = (read_annotations(path).entries for path in (truth, output / RESULTS))
        for row, true, found in zip(rows, *entries, strict=True):
            count = len(true.outlines())
            error = abs(sum(outline.score >= ACCEPTED for outline in found.outlines()) - count)
            kind = BADLY if error > max(count / 4, 2) else WELL if error <= count / 20 else "Between"
            marks[kind][bool(row["check"])] += 1
    show("Images marked", [{"Count": kind, "Images": n.total(), "Marked": n[True]} for kind, n in marks.items()])


if __name__ == "__main__":
    main()
