"""MCP servers to probe when ENDPOINTS_URL names none: every path on a loopback port answers `initialize`."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LATENCY_SECONDS = 0.2


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        time.sleep(LATENCY_SECONDS)
        if request["method"] == "initialize":
            server = {"name": self.path.strip("/"), "version": "1"}
            version = request["params"]["protocolVersion"]
            answer = {"result": {"protocolVersion": version, "capabilities": {}, "serverInfo": server}}
        else:
            answer = {"error": {"code": -32601, "message": "Method not found"}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}).encode())

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # a whole batch connects at once


def serve() -> str:
    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
