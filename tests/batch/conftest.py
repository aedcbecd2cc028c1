import shutil

import pytest

from tests.batch.projects import Project, warm_up


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """Four people, each fitted alone in one unbroken run. Tests only read it."""
    project = Project(tmp_path_factory.mktemp("reference"))
    warm_up(project)
    project.fit("--jobs", "1")
    return project


@pytest.fixture
def project(reference, tmp_path):
    """The same project, not fitted yet."""
    return Project(tmp_path / "project")


@pytest.fixture
def fitted(reference, project):
    """The fitted project, moved to another folder."""
    shutil.copytree(reference.output, project.output)
    return project
