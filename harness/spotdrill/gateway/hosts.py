"""The host names at which a task finds its endpoint: AWS's own, and those of the stubs. Any other is refused."""

import re
import ssl

from aiohttp import web
from yarl import URL

from spotdrill.aws import ApiError
from spotdrill.gateway.caller import Caller
from spotdrill.gateway.refusals import Refusals
from spotdrill.spec.testbed import Testbed

_AWS = re.compile(r"\.(amazonaws\.com(\.cn)?|api\.aws)$")
_BUCKET = re.compile(r"(.+)\.s3([.-][\w.-]+)?\.amazonaws\.com(\.cn)?")
_NAME = re.compile(r"(?!localhost(:|$)|[\d.]+(:|$))([a-z0-9_.-]+?)\.?(:80|:443)?")
_NO_STUB = "Tasks have no route out. Add a stub with this host to `stubs`."
_DISTRUSTED = (
    "CertificateNotTrusted: the client hung up on the testbed's certificate. If it brings its own list of authorities, "
    "point it at $SSL_CERT_FILE, or give it ${stubs.NAME.url} or ${endpoint} as its address."
)


def host_of(request: web.BaseRequest) -> str:
    """Empty for a request that was sent to the endpoint's own address."""
    found = _NAME.fullmatch(request.headers.get("Host", "").lower())
    return found[3] if found else ""


def no_route() -> ApiError:
    return ApiError("NetworkClosed", _NO_STUB, 403)


def with_bucket_in_path(request: web.BaseRequest, host: str) -> web.BaseRequest:
    if not (found := _BUCKET.fullmatch(host)):
        return request
    return request.clone(rel_url=URL(f"/{found[1]}{request.rel_url.raw_path_qs}", encoded=True))


class Hosts:
    def __init__(self, testbed: Testbed, refusals: Refusals) -> None:
        self._stubs, self._refusals = testbed.stubs, refusals

    def stub_at(self, host: str) -> str | None:
        return next((name for name, stub in self._stubs.items() if stub.serves(host)), None)

    def serves(self, host: str) -> bool:
        return bool(_AWS.search(host) or self.stub_at(host))

    def certify(self, caller: Caller, host: str) -> ssl.SSLContext | None:
        """A refused host fails its handshake, since some clients take any reply for a success."""
        from spotdrill.gateway.authority import authority  # slow to import, and a simulation needs none

        if self.serves(host):
            return authority().context_for(host)
        self._refusals.record(caller, f"HTTPS to {host}:443", f"NetworkClosed: {_NO_STUB}")
        return None

    def note_distrust(self, caller: Caller, host: str) -> None:
        self._refusals.record(caller, f"HTTPS to {host}:443", _DISTRUSTED)
