"""Clears the images that spotdrill built and no longer uses. They are known by their repository, and go by tag."""

import contextlib
from datetime import UTC, datetime, timedelta

from docker import APIClient
from docker.errors import APIError

REPOSITORY = "spotdrill-build"
_REPLACED = "replaced-"
# Another run may still start tasks from a replaced image. A current one is the cache for its next build.
_KEEP_REPLACED, _KEEP_CURRENT = timedelta(hours=1), timedelta(days=14)


def note_build(api: APIClient, tag: str, image: str, before: str | None) -> None:
    """The image that it replaced gets a name, or it could not be told from somebody else's."""
    api.tag(
        image, REPOSITORY, tag.rpartition(":")[2]
    )  # a build that changed nothing may not have renewed the tag's time
    if before and before != image:
        with contextlib.suppress(APIError):
            api.tag(before, REPOSITORY, _REPLACED + before.removeprefix("sha256:")[:12])


def clear_old_builds(api: APIClient, now: datetime | None = None) -> None:
    for listed in api.images(REPOSITORY):
        with contextlib.suppress(APIError):  # a container uses it, or another run was first
            image = api.inspect_image(listed["Id"])  # type: ignore[no-untyped-call]
            tagged = datetime.fromisoformat(image["Metadata"]["LastTagTime"])
            for name in image["RepoTags"] if tagged.year > 1 else ():  # year 1 is an engine that does not say
                if is_old(name, (now or datetime.now(UTC)) - tagged):
                    api.remove_image(name)


def is_old(name: str, age: timedelta) -> bool:
    """Each build tags its image again, so the age is from its last use."""
    repository, _, tag = name.rpartition(":")
    return repository == REPOSITORY and age > (_KEEP_REPLACED if tag.startswith(_REPLACED) else _KEEP_CURRENT)
