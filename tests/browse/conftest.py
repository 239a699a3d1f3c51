from contextlib import ExitStack

import pytest

from tests.browse.support import add_radio, visiting
from tests.support import Project


@pytest.fixture
def visit(project):
    """Starts the server, when the test has made its datasets."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(visiting(project.settings))


@pytest.fixture(scope="module")
def module_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("browse").resolve())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(project.home / "cache"))
        yield project


@pytest.fixture(scope="module")
def radio(module_project):
    add_radio(module_project).ingest()
    module_project.run("audit")
    with visiting(module_project.settings) as visitor:
        yield visitor
