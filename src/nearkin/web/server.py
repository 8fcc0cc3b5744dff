"""Runs the application under Uvicorn."""

import gc
import ipaddress
import logging
import socket
import threading
import webbrowser
from collections.abc import Mapping
from typing import Any

import uvicorn

from nearkin.errors import NearkinError
from nearkin.web.app import create_app

_PATIENCE_AT_EXIT = 5  # seconds for the requests in hand


def serve(
    models: Mapping[str, Any], host: str = "127.0.0.1", port: int = 8000, token: str | None = None, browse: bool = False
) -> None:
    """Serve models, by name, until interrupted. Port 0 takes any free one; `browse` opens the page."""
    try:
        # IPv4 first, since not every client tries both of localhost's addresses.
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except (socket.gaierror, UnicodeError):
        raise NearkinError(f"{host!r} is not an address of this machine; try 127.0.0.1") from None
    local = ipaddress.ip_address(address[0]).is_loopback
    # No connection is taken until the models are warm, so an answer from /health means that they are.
    app = create_app(models, token=token, local=local)
    gc.freeze()  # or each full collection would walk through the models and every module
    gc.set_threshold(2000)  # the command's own is for short runs, and would keep refused requests for long
    with socket.socket(family, kind, protocol) as listener:
        try:
            listener.setsockopt(socket.SOL_SOCKET, getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR), 1)
            listener.bind(address)
            listener.listen()
        except OSError as error:
            raise NearkinError(f"cannot listen on {host}, port {port}: {error.strerror}; try another port") from None
        shown, port = listener.getsockname()[:2]
        url = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/"
        logging.getLogger("nearkin").info(f"Serving {', '.join(models)} at {url} (Ctrl-C stops it)")
        if browse:  # in a thread, since a terminal's browser returns only when it is closed
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_PATIENCE_AT_EXIT,
        )
        uvicorn.Server(config).run([listener])
