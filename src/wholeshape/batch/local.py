"""A batch on this machine: small images side by side, and each large one alone with all the cores."""

import math
from collections.abc import Sequence
from itertools import groupby

from wholeshape.batch.job import Failure, Job, Keep, Result, Task, attempt
from wholeshape.core.examples import Example
from wholeshape.core.threads import streams

SIDE_BY_SIDE = 4  # images; more would only wait for Python's lock
LARGE = 2_500_000  # pixels

Read = tuple[Task, Example | Failure]


def run_locally(job: Job, tasks: Sequence[Task], keep: Keep) -> None:
    """A large image runs on the calling thread, so memory is that of one and an interrupt stops it at once."""

    def finish(read: Read) -> tuple[Task, Result | Failure]:
        return read[0], job.finish(*read)

    reads = ((task, attempt(job.read, task)) for task in tasks)
    with streams(SIDE_BY_SIDE) as pool:
        for large, run in groupby(reads, _is_large):
            for outcome in map(finish, run) if large else pool.map(finish, run, buffersize=SIDE_BY_SIDE):
                keep(*outcome)


def _is_large(read: Read) -> bool:
    return isinstance(read[1], Example) and math.prod(read[1].frame) > LARGE
