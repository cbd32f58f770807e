"""Sharing the cores between a few streams of work.

One image keeps only one core busy for much of its time, and torch's threads stall while another draws its picture.
"""

import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from types import ModuleType


@contextmanager
def streams(most: int) -> Iterator[Executor]:
    """At most this many threads. If torch is in use, each gets its share of torch's own."""
    torch = sys.modules.get("torch")
    cores = torch.get_num_threads() if torch else os.process_cpu_count() or 1
    count = min(most, cores)
    pool, together = ThreadPoolExecutor(count), threading.Barrier(count)

    def take_share(torch: ModuleType) -> None:
        torch.get_num_threads()  # a thread's first use of torch would undo the setting
        torch.set_num_threads(cores // count)
        together.wait()

    try:
        if torch:
            list(pool.map(take_share, [torch] * count))
            torch.set_num_threads(cores)  # the last setting is also that of each thread that starts later
        yield pool
    finally:
        together.abort()
        pool.shutdown(cancel_futures=True)
