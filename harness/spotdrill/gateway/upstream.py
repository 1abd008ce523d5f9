"""The gateway's client for the backend."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

import aiohttp
from yarl import URL

from spotdrill.aws import Account, Json
from spotdrill.errors import TestbedError

_TIMEOUT = aiohttp.ClientTimeout(total=60)
_HOP_HEADERS = {"host", "authorization", "connection", "content-length", "transfer-encoding", "expect", "keep-alive"}
_JSON_TARGETS = {"sqs": "AmazonSQS", "dynamodb": "DynamoDB_20120810", "ssm": "AmazonSSM"}


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Upstream:
    def __init__(self, url: Callable[[], Awaitable[str]], account: Account, date: Callable[[], float]) -> None:
        self.url = url
        self.account = account
        self.date = date
        self._session = aiohttp.ClientSession(timeout=_TIMEOUT, auto_decompress=False)

    async def close(self) -> None:
        await self._session.close()

    async def forward(self, service: str, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Reply:
        """The backends pick the account by the access key, and check no signature."""
        scope = f"{self.account.id}/20200101/{self.account.region}/{service}/aws4_request"
        sent = {name: value for name, value in headers.items() if name.lower() not in _HOP_HEADERS}
        sent["Authorization"] = f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"
        base = await self.url()
        sent["X-Spotdrill-Date"] = str(self.date())  # the embedded backend goes by it
        try:
            async with self._session.request(
                method,
                URL(f"{base}/{target.removeprefix('/')}", encoded=True),
                headers=sent,
                data=body or None,
                allow_redirects=False,
                skip_auto_headers=("Content-Type", "Accept-Encoding"),
            ) as response:
                dropped = _HOP_HEADERS - {"content-length"} if method == "HEAD" else _HOP_HEADERS
                kept = {name: value for name, value in response.headers.items() if name.lower() not in dropped}
                return Reply(response.status, kept, await response.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise TestbedError(f"The backend at {base} stopped answering: {error or 'timed out'}.") from None

    async def attempt(self, service: str, action: str, params: Json) -> Reply:
        headers = {
            "X-Amz-Target": f"{_JSON_TARGETS.get(service, service)}.{action}",
            "Content-Type": "application/x-amz-json-1.0",
        }
        return await self.forward(service, "POST", "/", headers, json.dumps(params).encode())

    async def call(self, service: str, action: str, params: Json) -> Json:
        reply = await self.attempt(service, action, params)
        try:
            answer: Json = json.loads(reply.body or b"{}")
            if reply.status == 200 and not answer.get("Failed"):
                return answer
        except ValueError:
            pass
        raise TestbedError(f"The backend refused {action} with status {reply.status}: {reply.body[:300]!r}")
