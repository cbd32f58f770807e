"""Sharing the cores between a few streams of work.

One image keeps only one core busy for much of its time, and torch's threads stall while another draws its picture.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial


@contextmanager
def streams(most: int) -> Iterator[Executor]:
    """At most this many threads. If torch is in use, each gets its share of torch's own."""
    torch = sys.modules.get("torch")
    cores = torch.get_num_threads() if torch else os.cpu_count() or 1
    count = min(most, cores)
    pool = ThreadPoolExecutor(count, initializer=partial(torch.set_num_threads, cores // count) if torch else None)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        if torch:
            torch.set_num_threads(cores)


def in_order[T, U](pool: Executor, work: Callable[[T], U], items: Iterable[T], ahead: int) -> Iterator[U]:
    """`pool.map`, but it takes only `ahead` items more than it has given back."""
    pending: deque[Future[U]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
