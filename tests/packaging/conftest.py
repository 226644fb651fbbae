"""This folder has no __init__.py, which would make it hide the `packaging` library from pytest."""

import subprocess

import pytest

from support import REPO, binary

pytest.register_assert_rewrite("main_job")


@pytest.fixture(scope="session")
def pack(tmp_path_factory):
    """Packages the server under test as a release does, and gives the file."""

    def pack(kind):
        script, folder = REPO / "scripts/distribution/pack.mjs", tmp_path_factory.mktemp(kind)
        path = subprocess.check_output(["node", script, kind, binary(), folder], text=True)
        return folder / path.strip()

    return pack
