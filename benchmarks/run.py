"""Print the accuracy and speed tables as Markdown. The commands that it runs are shown on standard error.

python benchmarks/run.py DATA --peer PEER.py
python benchmarks/run.py DATA --tables accuracy --suites horses herds --presets paper --limit 20
"""

import argparse
import os
import platform
import tempfile
from functools import partial
from pathlib import Path

import generated
import mosaic
import suites
from bench import Bench

ON_SUITES = {"accuracy": suites.accuracy, "speed": suites.speed, "mosaic": mosaic.mosaic}
OTHERS = {
    "start-up": generated.start_up,
    "commands": generated.commands,
    "scaling": generated.scaling,
    "report": generated.report,
    "memory": generated.memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of suites")
    for name, choices in {
        "tables": ON_SUITES | OTHERS,
        "suites": suites.SUITES,
        "presets": ("default", "paper"),
    }.items():
        text = f"some of: {' '.join(choices)}"
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=list(choices), metavar="NAME", help=text)
    parser.add_argument("--effort", default="normal", choices=("quick", "normal", "thorough"))
    parser.add_argument("--limit", type=int, help="use at most this many images of each suite, for a trial run")
    parser.add_argument("--timed", type=int, default=10, help="how many images of each suite the speed table times")
    parser.add_argument("--peer", type=Path, help="the peer's script, to be timed on the same images")
    parser.add_argument("--work", type=Path, help="keep the models and results in this folder")
    parser.add_argument("--reuse", action="store_true", help="take the models that are in --work, and do not teach")
    given = parser.parse_args()
    if not given.data.is_dir():
        parser.error(f"{given.data} is not a folder")

    tables = {name: partial(table, names=given.suites) for name, table in ON_SUITES.items()} | OTHERS
    limited = f", at most {given.limit} images a suite" if given.limit else ""
    print(f"{platform.platform()}, {os.cpu_count()} cores, {given.effort} effort{limited}\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        work = (given.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        timed = min(given.timed, given.limit or given.timed)
        bench = Bench(given.data, work, given.presets, given.effort, given.limit, timed, given.peer, given.reuse)
        for name in given.tables:
            tables[name](bench)


if __name__ == "__main__":
    main()
