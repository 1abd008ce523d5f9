import shutil
from pathlib import Path

import pytest

from tests.run.workers import SHARES_ITS_FOLDER


@pytest.fixture
def testbed(spotdrill):
    """Writes a testbed for `worker.py`, which starts in a tenth of the time that one on boto3 does."""
    shutil.copy(Path(__file__).with_name("worker.py"), spotdrill.folder)

    def write(mistake="none", worker=None, **settings):
        command = ["${python}", "-SE", "worker.py", mistake]
        usual = {
            "queue": {"visibility_timeout": 90},
            "jobs": {"count": 1, "max_duration": 2},
            "done": {"log": "^stored "},
        }
        return spotdrill.write(
            "spotdrill.yaml", {"worker": {"command": command} | SHARES_ITS_FOLDER | (worker or {})} | usual | settings
        )

    return write
