"""Each scenario has buckets of its own in the backend, under names that its tasks never see."""

import re

from spotdrill.aws import Account
from spotdrill.spec.testbed import Testbed

_FIRST_SEGMENT = re.compile(r"^(/|%2[Ff])?([^/%?]+)")  # some SDKs encode the slashes of a copy's source
# Only where S3 names a bucket: a key, a tag or a policy may hold the same text, and is the user's.
_IN_XML = re.compile(r"<(Name|Bucket|BucketName|BucketArn|Location|Resource|Message)>[^<]*")
_IN_EVENT = re.compile(r'"(?:name|Bucket)\\*": ?\\*"[\w.-]+|"arn:aws:s3:::[\w.-]+')  # SNS escapes the quotes


def buckets_of(testbed: Testbed) -> list[str]:
    """Those that exist before a worker starts."""
    stated = testbed.resources
    users = [user for user in (*testbed.stores, testbed.jobs.envelope) if user]
    paths = (*stated.objects, *testbed.jobs.objects)
    names = (*stated.buckets, *(user.s3 for user in users), *(path.split("/")[0] for path in paths))
    return list(dict.fromkeys(filter(None, names)))


class Buckets:
    def __init__(self, testbed: Testbed, account: Account) -> None:
        self._account = account
        self._users_names = {account.bucket(name): name for name in buckets_of(testbed)}  # a long one is cut short

    def backend_path(self, path: str) -> str:
        """For a path that begins with a bucket."""

        def renamed(found: re.Match[str]) -> str:
            name = self._account.bucket(found[2])
            self._users_names[name] = found[2]
            return (found[1] or "") + name

        return _FIRST_SEGMENT.sub(renamed, path)

    def restored(self, text: str) -> str:
        """Only the first name in it, as a key may follow."""
        found = [(text.find(name), -len(name), name) for name in self._users_names if name in text]
        return text.replace(name := min(found)[2], self._users_names[name], 1) if found else text

    def restored_xml(self, body: bytes) -> bytes:
        return _IN_XML.sub(lambda found: self.restored(found[0]), body.decode("latin-1")).encode("latin-1")

    def restored_event(self, body: str) -> str:
        return _IN_EVENT.sub(lambda found: self.restored(found[0]), body)
