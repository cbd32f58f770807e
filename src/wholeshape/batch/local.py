"""A batch on this machine. The next image is read, and the last one drawn and written, while the model works."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise

from wholeshape.batch.job import Job, Keep, Task, attempt


def run_locally(job: Job, tasks: Sequence[Task], keep: Keep) -> None:
    """At most three images are in memory. The model runs on the calling thread, so an interrupt stops it at once."""
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
        reads = chain((reader.submit(attempt, job.read, task) for task in tasks), [None])
        written = writer.submit(lambda: None)
        for task, (read, _next) in zip(tasks, pairwise(reads), strict=True):
            assert read is not None
            found = attempt(job.find, task, read.result())
            written.result()
            written = writer.submit(lambda t, f: keep(t, attempt(job.render, t, f)), task, found)
        written.result()
