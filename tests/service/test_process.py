"""Starting and ending `margent serve` and `margent config`."""

import http.client
import re
import signal
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from extensions.helpers import Folder, echo
from server.helpers import LINGER, assert_ends, child_of, linux_only, shell
from support import wait_for

from .client import Service, stand_in_pages


def test_it_prints_its_link(service):
    link = f"http://127.0.0.1:{service.port}/?token={service.token}"
    wait_for(lambda: link in service.log.read_text(), what="the link")


@linux_only
def test_it_listens_on_loopback_alone(service):
    rows = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()]
    ours = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{service.port:04X}")]
    assert ours == [f"0100007F:{service.port:04X}"]


def test_a_busy_port_is_named(service, project):
    project.env["AGENT_SERVER_PORT"] = str(service.port)
    run = project.margent("serve")
    assert (run.code, run.stdout) == (2, "")
    assert str(service.port) in run.stderr and "--port 0" in run.stderr


def test_the_port_can_be_used_again_at_once(serve):
    first = serve()
    first.client()
    first.close()
    assert serve(port=first.port).get("/status")["running"] == []


def test_the_workspace_can_come_from_the_environment(serve, project):
    project.env["AGENT_WORKSPACE"] = str(project.outside)
    assert serve().get("/status")["workspace"] == str(project.outside)


def test_it_starts_with_broken_settings_and_says_what_is_wrong(serve, project):
    project.write(project.agent_home / "config.yaml", "max_rounds: [\n")
    service = serve()
    assert service.get("/status")["running"] == []
    assert "config.yaml" in service.http("POST", "/agent", {"message": "Go."}).body.decode()


@linux_only
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGINT", "SIGHUP", "stdin"])
def test_ending_leaves_no_child(serve, project, model, ending):
    project.mode("off")
    server = Folder(project, project.agent_home).scripted(stubborn=True)
    service = serve("--until-stdin-ends", stdin=subprocess.PIPE)
    service.client(), service.connect()
    model.script(echo(), shell(LINGER))
    service.stream()
    children = [child_of(project), *server.pids]
    assert len(children) == 3
    if ending == "stdin":
        service.process.stdin.close()
    else:
        service.process.send_signal(getattr(signal, ending))
    assert service.process.wait(20) == 0
    for pid in children:
        assert_ends(pid)


def test_a_stream_is_told_that_the_turn_was_stopped(service):
    stream = service.stream("!echo started; sleep 60")
    stream.until("tool_output")
    service.process.terminate()
    assert stream.finish().reason == "cancelled"


def test_the_end_of_stdin_ends_it_only_if_asked(serve):
    assert serve("--until-stdin-ends").process.wait(20) == 0
    assert serve().stream().finish().text == "Done."


def test_an_open_question_outlives_the_process(serve, project, model):
    model.script(shell("touch ran"))
    first = serve()
    stream = first.stream()
    asked = stream.question()
    first.process.terminate()
    assert first.process.wait(20) == 0
    resumed = serve().client().resume(stream.id)
    assert resumed.answer()["id"] == asked["id"]
    assert resumed.finish().reason == "done" and project.exists("ran")


def test_without_pages_the_rest_works(project):
    project.write(project.outside / "chat.html.gz", "")
    project.write(project.outside / "settings.html.gz", "")
    flags = "--pages", str(project.outside)
    service = Service(project, *flags)
    answer = service.http("GET", "/")
    assert answer.status == 503 and "make pages" in answer.error
    assert service.stream().finish().text == "Done."
    service.close()
    run = project.margent("config", "--no-browser", *flags)
    assert run.code == 2 and "make pages" in run.stderr


def open_link(link):
    url = urlsplit(link)
    assert url.hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(url.netloc, timeout=20)
    connection.request("GET", f"{url.path}?{url.query}", headers={"Connection": "close"})
    return connection.getresponse()


@linux_only
def test_config_opens_a_browser_with_a_link_that_works_once(project):
    opened = project.outside / "opened"
    browser = project.write(project.outside / "bin/xdg-open", f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o755)
    project.env["PATH"] = str(browser.parent)
    process = project.spawn("config", *stand_in_pages(project), text=True)
    printed = re.search(r"http://\S+", process.stdout.readline())[0]
    given = wait_for(lambda: opened.exists() and opened.read_text().strip(), what="the browser")
    assert printed.partition("token=")[2] not in given
    assert open_link(given).headers["Location"] == printed
    assert open_link(given).status == 401
    assert open_link(printed).read() == b"<p>settings"
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 0


def test_config_takes_a_free_port(project):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        project.env["AGENT_SERVER_PORT"] = str(busy.getsockname()[1])
        process = project.spawn("config", "--no-browser", *stand_in_pages(project), text=True)
        assert open_link(re.search(r"http://\S+", process.stdout.readline())[0]).status == 200


def test_config_prints_the_path(project):
    assert project.margent("config", "--path").stdout == f"{project.agent_home / 'config.yaml'}\n"
