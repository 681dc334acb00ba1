"""A loopback proxy in front of a Redis, whose speed can be limited."""

from __future__ import annotations

import socket
import threading
import time
from contextlib import suppress


class SlowLink:
    """Each connection carries at most `bytes_per_second` in each direction. None is no limit."""

    def __init__(self, port: int, bytes_per_second: float | None = None) -> None:
        self.bytes_per_second = bytes_per_second
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}/0"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        with near, suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as far:
            replies = threading.Thread(target=self._copy, args=(far, near), daemon=True)
            replies.start()
            self._copy(near, far)
            replies.join()

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(16 * 1024):
                if rate := self.bytes_per_second:
                    time.sleep(len(data) / rate)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
