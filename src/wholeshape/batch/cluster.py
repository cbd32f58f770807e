"""The same batch on a dask.distributed cluster. Workers read the images; only this process writes."""

import threading
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from itertools import islice
from pathlib import Path

from distributed import Client, Future, KilledWorker, WorkerPlugin, as_completed, get_worker
from distributed.comm import CommClosedError, get_address_host_port

from wholeshape.batch.job import Failure, Job, Keep, Result, Runner, Task, attempt
from wholeshape.core.errors import InputError
from wholeshape.model import Model

CONNECT_SECONDS = 10
# Enough tasks are in flight to keep every thread busy, and no more, so that memory is flat over any batch.
TASKS_PER_THREAD = 3

_LOADING = threading.Lock()


class Carrier(WorkerPlugin):
    """Takes the model to each worker once, even to one that joins or restarts in mid-run."""

    def __init__(self, job: Job, weights: Path | None, device: str | None) -> None:
        self.model, self.settings = job.model.to_bytes(), job.settings
        self.weights, self.device, self.version = weights, device, version("wholeshape")
        self._job: Job | None = None

    def job(self) -> Job:
        """Built by the first task: `setup` runs on the worker's event loop, which must not stall."""
        with _LOADING:
            if self._job is None:
                if (found := version("wholeshape")) != self.version:
                    raise InputError(f"{get_worker().address}: has wholeshape {found}, but this is {self.version}")
                self._job = Job(Model.from_bytes(self.model, self.weights, self.device), self.settings)
            return self._job


@contextmanager
def connected(address: str, weights: Path | None, device: str | None) -> Iterator[Runner]:
    """A runner on the scheduler at this address. `weights` and `device` are as the workers see them."""
    try:
        get_address_host_port(address)  # a Client that fails on a malformed address prints a traceback as it goes
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error})") from error
    with client:
        yield partial(_run, client, weights and weights.absolute(), device)


def _run(client: Client, weights: Path | None, device: str | None, job: Job, tasks: Sequence[Task], keep: Keep) -> None:
    name, address = f"wholeshape-{uuid.uuid4().hex}", client.scheduler.address
    waiting, running = iter(tasks), dict[Future, Task]()
    finished = as_completed(loop=client.loop)

    def top_up() -> None:
        room = TASKS_PER_THREAD * max(1, sum(client.nthreads().values())) - len(running)
        for task in islice(waiting, max(0, room)):
            future = client.submit(_process, name, task, pure=False)
            running[future] = task
            finished.add(future)

    try:
        client.register_plugin(Carrier(job, weights, device), name=name)
        top_up()
        for future in finished:
            task = running.pop(future)
            try:
                result = future.result()
            except KilledWorker:
                result = Failure(f"{task.path}: each worker that took it died, perhaps for lack of memory")
            top_up()
            keep(task, result)
    except (CancelledError, CommClosedError) as error:
        raise InputError(f"{address}: the scheduler was lost; run the same command again to carry on") from error
    finally:
        with suppress(Exception):  # the scheduler may be gone
            client.cancel(list(running))
            client.unregister_worker_plugin(name)


def _process(carrier: str, task: Task) -> Result | Failure:
    plugin = get_worker().plugins[carrier]
    assert isinstance(plugin, Carrier)
    job = plugin.job()
    return job.finish(task, attempt(job.read, task))
