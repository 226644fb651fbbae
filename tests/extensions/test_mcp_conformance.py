"""The client scenarios of MCP's conformance suite."""

import os
import re
import subprocess
import sys

import pytest

from support import REPO, binary

from .helpers import HERE, LOOPBACK, peer

OFFERED = [
    "initialize",
    "tools_call",
    "sse-retry",
    "auth/metadata-default",
    "auth/metadata-var1",
    "auth/metadata-var2",
    "auth/metadata-var3",
    "auth/basic-cimd",
    "auth/scope-from-www-authenticate",
    "auth/scope-from-scopes-supported",
    "auth/scope-omitted-when-undefined",
    "auth/scope-step-up",
    "auth/scope-retry-limit",
    "auth/token-endpoint-auth-basic",
    "auth/token-endpoint-auth-post",
    "auth/token-endpoint-auth-none",
    "auth/pre-registration",
    "auth/2025-03-26-oauth-endpoint-fallback",
    "auth/resource-mismatch",
    "auth/offline-access-scope",
    "auth/offline-access-not-supported",
]
NOT_OFFERED = {
    "auth/2025-03-26-oauth-metadata-backcompat": "its metadata names another issuer, which RFC 8414 forbids",
    "elicitation-sep1034-client-defaults": "a server cannot put a form to the user",
    "auth/client-credentials-jwt": "an extension for machines that log in without a user",
    "auth/client-credentials-basic": "an extension for machines that log in without a user",
    "auth/cross-app-access-complete-flow": "an extension for enterprise identity providers",
}


@pytest.fixture
def suite(tmp_path):
    def run(*arguments):
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "NO_COLOR": "1"}
        env |= {"MARGENT_BIN": str(binary()), "PYTHONPATH": str(REPO / "tests")}
        env |= {"PYTHON": sys.executable, "CLIENT": str(HERE / "conformance_client.py")}
        command = ["node", "--require", LOOPBACK, peer("conformance"), *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, cwd=tmp_path, env=env, text=True, **pipes)

    return run


@pytest.mark.parametrize("scenario", OFFERED)
def test_the_scenario_passes(suite, scenario):
    run = suite("client", "--command", '"$PYTHON" "$CLIENT"', "--scenario", scenario, "--timeout", "60000")
    assert run.returncode == 0 and re.search(r"Passed: [1-9]\d*/\d+, 0 failed, 0 warnings", run.stdout), (
        run.stdout
    )


def test_every_scenario_is_run_or_named_in_the_manual(suite):
    listed = re.findall(r"^  - (\S+)", suite("list", "--client").stdout, re.MULTILINE)
    assert sorted(listed) == sorted([*OFFERED, *NOT_OFFERED])
    manual = (REPO / "docs/mcp.md").read_text()
    assert [name for name in NOT_OFFERED if f"`{name}`" not in manual] == []
