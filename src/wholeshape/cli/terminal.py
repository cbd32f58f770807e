"""What the commands show. Results go to standard output; progress and faults go to standard error."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_SECONDS = 30  # between lines of progress, where there is no terminal to draw a bar on


def complain(message: str) -> None:
    """One line, whatever a file's name holds."""
    print("wholeshape:", "".join(c if c.isprintable() else " " for c in message), file=sys.stderr)


def say(text: object) -> None:
    """Print, even names that the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(str(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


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
