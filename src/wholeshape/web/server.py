"""Serving a folder on this computer, until interrupted."""

import os
import secrets
import socket
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import uvicorn

from wholeshape.core.errors import InputError
from wholeshape.web.app import create_app
from wholeshape.web.editor import Editor
from wholeshape.web.workspace import Options

LOOPBACK = "127.0.0.1"


def serve(folder: Path, options: Options, port: int, announce: Callable[[str, Sequence[str]], None]) -> None:
    """`announce` is given the address once it can be opened, and lines on what was taken in. Port 0 is any free one."""
    if not 0 <= port < 2**16:
        raise InputError(f"--port: expected 0 to 65535, not {port}")
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"--port {port}: {os.strerror(error.errno or 0).lower()}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer may wait 40 ms for an ACK
    with listener, closing(Editor(folder, options)) as editor:
        token = secrets.token_urlsafe(24)
        # The access log would hold the token.
        config = uvicorn.Config(create_app(editor, token), log_level="warning", access_log=False, ws="none")
        announce(f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/", editor.notes)
        uvicorn.Server(config).run([listener])
