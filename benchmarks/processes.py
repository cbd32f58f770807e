"""Running a command in a process of its own, for its time and its peak memory. Linux and macOS only."""

import json
import resource
import subprocess
import sys
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    seconds: float
    gigabytes: float
    output: str

    @property
    def rows(self) -> list[dict]:
        """The JSON objects that the command printed, one a line."""
        return [json.loads(line) for line in self.output.splitlines() if line.startswith("{")]


def python(*arguments: object) -> Usage:
    """A child's peak starts from its parent's size, so this file is run as a small go-between."""
    print("$ python", *arguments, file=sys.stderr, flush=True)
    command = [sys.executable, __file__, sys.executable, *map(str, arguments)]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if finished.returncode:
        raise SystemExit("the benchmark stopped, because that command failed")
    return Usage(**json.loads(finished.stdout))


def wholeshape(*arguments: object) -> Usage:
    return python("-m", "wholeshape", *arguments)


if __name__ == "__main__":
    start = time.perf_counter()
    child = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"seconds": seconds, "gigabytes": peak / 1e9, "output": child.stdout}))
    sys.exit(child.returncode)
