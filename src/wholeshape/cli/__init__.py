"""The `wholeshape` command. Each subcommand imports what it needs only when it runs, so `--help` is quick."""

import os
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from wholeshape.cli import batches, scoring, serving, teaching
from wholeshape.cli.terminal import allow_any_text, complain
from wholeshape.core.errors import InputError

FAILED, MISUSED, INTERRUPTED = 1, 2, 130
# The command owns its process. Torch then keeps fewer kernels for shapes that it has met, and on Linux huge pages
# spare most of the page faults of large temporary tensors.
TORCH_SETTINGS = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "352", "LRU_CACHE_CAPACITY": "32", "THP_MEM_ALLOC_ENABLE": "1"}

app = App(
    name="wholeshape",
    help="Find, outline, complete and order overlapping objects, taught from a few outlines.",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
COMMANDS: list[Callable[..., int | None]] = [
    teaching.demo,
    teaching.fit,
    batches.segment,
    batches.layers,
    batches.complete,
    scoring.evaluate,
    serving.serve,
]
for place, command in enumerate(COMMANDS):
    app.command(command, sort_key=place)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Whatever a user can cause is told in one line."""
    for name, value in TORCH_SETTINGS.items():
        os.environ.setdefault(name, value)
    allow_any_text()
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        complain(f"{error} See --help.")
        return MISUSED
    except InputError as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED
    return FAILED
