import pytest

from .client import Service, stand_in_pages
from .settings import Settings


@pytest.fixture
def tmp_path(tmp_path_factory):
    """Not named after the test, whose words would then turn up in every message that has a path."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture
def serve(project):
    started = []

    def serve(*flags, **options):
        started.append(Service(project, *stand_in_pages(project), *flags, **options))
        return started[-1]

    yield serve
    for service in started:
        service.close()
        assert "panicked" not in service.log.read_text()


@pytest.fixture
def service(serve):
    return serve()


@pytest.fixture
def client(service):
    return service.client()


@pytest.fixture
def session(client):
    return client.session()


@pytest.fixture
def config(client, project):
    return Settings(client, project, "config")


@pytest.fixture
def mcp(client, project):
    return Settings(client, project, "mcp")
