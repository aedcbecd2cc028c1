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


@pytest.fixture(scope="session")
def grouped(tmp_path_factory):
    """The same people in two conditions, fitted by group, with one parameter fixed."""
    parameters = {"sigma": {"fixed": 1}}
    project = Project(
        tmp_path_factory.mktemp("grouped"), conditions=["pre", "post"], pooling="group", parameters=parameters
    )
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
