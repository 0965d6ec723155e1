"""What the proxies share: a threaded server on a free loopback port, which serves inside `with`."""

import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Self


class LoopbackServer(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, scheme: str, connection: type[BaseRequestHandler]) -> None:
        super().__init__(("127.0.0.1", 0), connection)
        self.url = f"{scheme}://127.0.0.1:{self.server_address[1]}"
        self.lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
