import pytest

from .client import Client


@pytest.fixture
def tmp_path(tmp_path_factory):
    """Not named after the test, whose words would then turn up in every message that has a path."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture
def connect(project):
    """Starts `margent acp`. Whatever it sends must fit the schema."""
    clients = []

    def connect(mode=None, **options):
        if mode:
            project.mode(mode)
        clients.append(Client(project, **options))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()
        assert not client.faults


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def session(client):
    return client.session()
