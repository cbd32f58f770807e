"""Sharing the cores between a few streams of work.

One image keeps only one core busy for much of its time, and torch's threads stall while another draws its picture.
"""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial


@contextmanager
def streams(most: int) -> Iterator[Executor]:
    """At most this many threads. If torch is in use, each gets its share of torch's own."""
    torch = sys.modules.get("torch")
    cores = torch.get_num_threads() if torch else os.process_cpu_count() or 1
    count = min(most, cores)
    pool = ThreadPoolExecutor(count, initializer=partial(torch.set_num_threads, cores // count) if torch else None)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        if torch:
            torch.set_num_threads(cores)
