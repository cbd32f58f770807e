"""What the commands show. Results go to standard output; progress and faults go to standard error."""

import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_SECONDS = 30  # between lines of progress, where there is no terminal to draw a bar on


def allow_any_text() -> None:
    """A letter that the console's encoding lacks is then printed as its code, whoever prints it."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def one_line(text: str) -> str:
    """Whatever a file's name holds."""
    return "".join(c if c.isprintable() else " " for c in text)


def complain(message: str) -> None:
    print("wholeshape:", one_line(message), file=sys.stderr)


def say(text: object) -> None:
    print(text, flush=True)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A `Progress` that draws a bar for each task."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        yield _log_lines()
        return
    columns = (
        *(progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False), progress.BarColumn()),
        *(progress.MofNCompleteColumn(), progress.TimeElapsedColumn(), progress.TimeRemainingColumn()),
    )
    with progress.Progress(
        *columns, console=console, transient=True, refresh_per_second=4, redirect_stdout=sys.stdout.isatty()
    ) as bars:
        starting, rows = bars.add_task("Starting", total=None), {}

        def show(task: str, done: int, total: int) -> None:
            if task not in rows:
                bars.update(starting, visible=False)
                rows[task] = bars.add_task(task, total=total, completed=done)
            bars.update(rows[task], completed=done, total=total)

        yield show


def _log_lines() -> Callable[[str, int, int], None]:
    last = time.monotonic()

    def show(task: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= LOG_SECONDS:
            last = time.monotonic()
            print(f"{task}: {done} of {total}", file=sys.stderr)

    return show
