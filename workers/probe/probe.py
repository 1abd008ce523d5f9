"""One health probe of an MCP server."""

import json
import time
import urllib.request
from http.client import HTTPException

TIMEOUT_SECONDS = 8
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "probe", "version": "1"}},
}
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


def probe(url: str) -> dict[str, object]:
    """A server that is down is a result too."""
    began = time.monotonic()
    request = urllib.request.Request(url, json.dumps(INITIALIZE).encode(), HEADERS)
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as reply:
            outcome = {"up": True, "protocol": json.load(reply)["result"]["protocolVersion"]}
    except (OSError, HTTPException, ValueError, LookupError) as error:
        outcome = {"up": False, "error": repr(error)}
    return outcome | {"milliseconds": round(1000 * (time.monotonic() - began))}
