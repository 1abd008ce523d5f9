import shutil
from pathlib import Path

import pytest

from tests.onboarding.conftest import project as project

HERE = Path(__file__).parent


@pytest.fixture
def case(project):
    """Copies a case or a module into the project, with a correct worker if it has none of its own."""

    def copy(name):
        shutil.copy(HERE / "worker.py", project.folder)
        (source,) = HERE.glob(f"*/{name}")
        shutil.copytree(source, project.folder, dirs_exist_ok=True)
        return project

    return copy
