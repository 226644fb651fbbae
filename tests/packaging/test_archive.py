"""The archive that `make dist` writes."""

import hashlib
import json
import re
import subprocess
import tarfile
import tomllib
import urllib.request

import main_job
import pytest

from support import REPO

VERSION = tomllib.loads((REPO / "Cargo.toml").read_text())["workspace"]["package"]["version"]


@pytest.fixture(scope="module")
def archive(pack):
    return pack("archive")


@pytest.fixture(scope="module")
def unpacked(archive):
    subprocess.run(["tar", "-xf", archive], cwd=archive.parent, check=True)
    return archive.parent / archive.name.removesuffix(".tar.gz")


@pytest.fixture
def installed(unpacked, monkeypatch):
    monkeypatch.setenv("MARGENT_BIN", str(unpacked / "margent"))


def test_the_main_job(installed, project):
    main_job.through_the_protocol(project)


def test_the_browser_pages_are_inside(installed, project):
    ready = project.spawn("serve", "--port", "0").stdout.readline().decode()
    port, token = re.search(r"port=(\d+) token=(\S+)", ready).groups()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor)
    with opener.open(f"http://127.0.0.1:{port}/?token={token}") as page:
        assert b"<title>Margent</title>" in page.read()


def test_its_name_checksum_and_owner(archive):
    assert re.fullmatch(rf"margent-{re.escape(VERSION)}-\w+-\w+-[\w-]+\.tar\.gz", archive.name)
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert archive.with_name(f"{archive.name}.sha256").read_text() == f"{digest}  {archive.name}\n"
    with tarfile.open(archive) as tar:
        assert {(member.uid, member.gid) for member in tar} == {(0, 0)}


def test_the_man_pages_and_completions_load(unpacked, project):
    def output(*command):
        return subprocess.check_output(command, cwd=unpacked, env=project.env, text=True)

    assert "--jsonl" in output("man", "-M", "man", "margent-run")
    assert "_margent" in output("bash", "-c", "source completions/margent.bash && complete -p margent")
    assert (unpacked / "completions/_margent").read_text().startswith("#compdef margent")


def test_the_readmes_links_lead_to_files_inside(unpacked):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", (unpacked / "README.md").read_text())
    assert "LICENSE" in links
    assert [link for link in links if not (unpacked / link).exists()] == []


def test_the_notices_name_what_is_inside_and_nothing_else(unpacked):
    notices = (unpacked / "THIRD-PARTY-NOTICES.txt").read_text()
    named = set(re.findall(r"^(\S+) \d+\.\d+\.\d+\S* \(", notices, re.MULTILINE))
    assert {"tokio", "ring", "marked", "@vscode/codicons"} <= named
    assert not {"margent-agent", "proptest", "cc", "esbuild", "vscode-languageclient"} & named
    assert "Copyright (c) Tokio Contributors" in notices


def test_a_binary_of_another_version_is_not_packed(project):
    stale = project.write("stale", "#!/bin/sh\necho margent 0.0.1\n")
    stale.chmod(0o755)
    command = ["node", REPO / "scripts/distribution/pack.mjs", "archive", stale, project.outside]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 2 and f'"margent 0.0.1", but this checkout is {VERSION}' in run.stderr
    assert not list(project.outside.iterdir())


def test_every_part_has_the_servers_version():
    assert json.loads((REPO / "vscode-ext/package.json").read_text())["version"] == VERSION
    assert tomllib.loads((REPO / "editors/desktop/Cargo.toml").read_text())["package"]["version"] == VERSION
    assert f"\n## {VERSION}\n" in (REPO / "CHANGELOG.md").read_text()
