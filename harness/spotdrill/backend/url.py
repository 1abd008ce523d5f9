"""An emulator that the team already runs."""

import re

import aiohttp
from yarl import URL

from spotdrill.errors import SpecError, TestbedError

_ANSWER_SECONDS = 60  # a loaded machine may make a run slower, never wrong
_AWS_DOMAINS = re.compile(r"(^|\.)(amazonaws\.(com|com\.cn|eu)|aws\.amazon\.com|amazonwebservices\.com\.cn)$|\.aws$")


class UrlBackend:
    name = "url"

    def __init__(self, url: str) -> None:
        self._url = emulator_url(url)
        self._has_answered = False

    async def url(self) -> str:
        if not self._has_answered:
            await self.check()
            self._has_answered = True
        return self._url

    async def check(self) -> None:
        """Any answer will do. LocalStack gives one here at once, where at `/` it would first load S3."""
        try:
            timeout = aiohttp.ClientTimeout(_ANSWER_SECONDS)
            async with aiohttp.request(
                "GET", f"{self._url}/_localstack/health", allow_redirects=False, timeout=timeout
            ):
                pass
        except (aiohttp.ClientError, TimeoutError) as error:
            reason = str(error) or f"no reply in {_ANSWER_SECONDS}s"
            raise TestbedError(f"The backend at {self._url} does not answer ({reason}). Start it first") from None


def emulator_url(text: str) -> str:
    """Raises SpecError unless it could be an emulator's."""
    try:
        url = URL(text.strip())
        host = url.raw_host if url.scheme in ("http", "https") else None
    except ValueError:
        host = None
    if not host:
        raise SpecError(f"--backend is {text!r}. Use embedded, localstack or a URL such as http://localhost:4566")
    if _AWS_DOMAINS.search(host.lower().rstrip(".")):
        raise SpecError(f"--backend is {text}, which is real AWS. spotdrill runs only against an emulator")
    return str(url.with_query(None).with_fragment(None)).rstrip("/")
