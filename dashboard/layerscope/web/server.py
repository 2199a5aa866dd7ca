"""Runs the app under waitress."""

from __future__ import annotations

import contextlib
import dataclasses
import errno
import html
import logging
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from layerscope.config.limits import MEGABYTE, Limits
from layerscope.config.settings import Settings, is_loopback, remote_url, require_paths
from layerscope.errors import LayerscopeError

if TYPE_CHECKING:
    from layerscope.model.study import Study
    from layerscope.web.site import Site
    from layerscope.workspace import Workspace

_TEXT_BROWSERS = ("www-browser", "links", "elinks", "lynx", "w3m")


class Server:
    """A dashboard that serves `url` in the background. In a notebook it shows itself."""

    def __init__(self, settings: Settings, given: Sequence[Study] = ()) -> None:
        # Before the slow imports, so that these mistakes are reported at once.
        require_paths(settings.paths)
        listener = _listen(settings.host, settings.port)
        self._workspace: Future[Workspace] = Future()
        try:
            self._start(listener, settings)
        except BaseException:
            listener.close()
            raise
        # The browser needs about as long for its scripts as pandas and the files need here.
        if not settings.no_browser and is_loopback(settings.host):
            threading.Thread(target=_open_browser, args=[self.url], daemon=True).start()
        try:
            self._workspace.set_result(_open(self.settings, given))
        except BaseException as error:
            self._workspace.set_exception(LayerscopeError(str(error)))
            self.stop()
            raise
        first = [self._site.workspace, self.settings.root]
        self._warming = threading.Thread(target=_draw_first_view, args=first, daemon=True)
        self._warming.start()

    def _start(self, listener: socket.socket, settings: Settings) -> None:
        from waitress.server import create_server

        from layerscope.web.access import token_for
        from layerscope.web.app import create_app
        from layerscope.web.static import pack_plotly

        threading.Thread(target=pack_plotly, daemon=True).start()
        token = token_for(settings, is_exposed=not is_loopback(settings.host))
        self._made_token = "" if settings.token else token
        self.settings = dataclasses.replace(settings, port=listener.getsockname()[1], token=token)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        app = create_app(self.settings, self._workspace.result)
        self._site: Site = app.extensions["layerscope"]
        self._server: Any = create_server(
            app,
            sockets=[listener],
            threads=settings.threads,
            ident="layerscope",
            max_request_body_size=(Limits.from_environment().file_mb + 1) * MEGABYTE,
            clear_untrusted_proxy_headers=False,
        )
        self._thread = threading.Thread(target=self._server.run, name="layerscope", daemon=True)
        self._thread.start()

    @property
    def url(self) -> str:
        host = self.settings.host
        host = socket.gethostname() if host in ("0.0.0.0", "::", "") else host
        host = f"[{host}]" if ":" in host else host
        return f"http://{host}:{self.settings.port}{self.settings.root}/"

    def _repr_html_(self) -> str:
        source, style = html.escape(self.url), "width:100%;height:860px;border:0"
        frame = f'<iframe src="{source}" title="Layerscope" style="{style}"></iframe>'
        return f'<a href="{source}" target="_blank">Open in a tab</a>{frame}'

    def announce(self) -> None:
        print(f"Layerscope is at {self.url}", file=sys.stderr, flush=True)
        print(f"Boards and corrections are kept in {self.settings.state}", file=sys.stderr)
        if self._made_token:
            print(f"Others can reach it, so it asks for this token: {self._made_token}", flush=True)

    def wait(self) -> None:
        """Until Ctrl+C."""
        with contextlib.suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(0.5)  # Windows does not interrupt a wait that has no end.
        self.stop()

    def stop(self) -> None:
        if not self._thread.is_alive():
            return
        self._server.task_dispatcher.shutdown()
        if self._workspace.exception() is None:
            # pandas swaps the process's warning filters as it works, which would eat the caller's.
            self._warming.join(10)
            self._workspace.result().catalog.close()
        pulled = threading.Event()

        def close_sockets() -> None:
            pulled.wait(5)  # An answer may wake the thread first, and the trigger is one of them.
            for channel in list(self._server._map.values()):
                channel.close()

        # Sockets are closed by the serving thread itself, which may be waiting on them.
        self._server.trigger.pull_trigger(close_sockets)
        pulled.set()
        self._thread.join(5)


def _open(settings: Settings, given: Sequence[Study]) -> Workspace:
    from layerscope.opening import open_workspace, require_study

    workspace = open_workspace(settings, given)
    # A folder may fill later. Files that were named must make sense now.
    if settings.paths and not any(path.is_dir() or remote_url(path) for path in settings.paths):
        require_study(workspace.catalog.refresh(), settings)
    return workspace


def _draw_first_view(workspace: Workspace, root: str) -> None:
    """Into the cache, with the imports that it takes, while the browser is still loading."""
    from layerscope.web.explorer.content import page

    if workspace.catalog.wait(5):
        with contextlib.suppress(LayerscopeError):  # The page will say it.
            page(workspace, root, "", "light")


def _open_browser(url: str) -> None:
    try:
        browser = webbrowser.get()
    except webbrowser.Error:
        return
    # A text-mode browser would take over the terminal, and could not draw the charts.
    if type(browser) is not webbrowser.GenericBrowser or browser.name not in _TEXT_BROWSERS:
        browser.open(url)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"Port {port} is already in use. Choose another with --port, or --port 0."
        else:
            message = f"Cannot listen on {host}:{port}: {error.strerror}. Check --host and --port."
        raise LayerscopeError(message) from None
