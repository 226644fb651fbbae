import pytest

pytest.register_assert_rewrite("support")

from support import Model, Project  # noqa: E402


@pytest.fixture
def model():
    with Model() as model:
        yield model
    assert not model.faults, "a vendor would have refused a request"


@pytest.fixture
def wire():
    """The wire that `project` speaks. Parametrize a test by `wire` to change it."""
    return "openai"


@pytest.fixture
def project(tmp_path, model, wire):
    with Project(tmp_path, model, wire) as project:
        yield project


@pytest.fixture
def use(project, model):
    """Runs a headless turn in which the model makes these calls, one a reply. Gives the last result."""

    def use(*calls):
        model.script(*calls)
        return project.turn().result

    return use
