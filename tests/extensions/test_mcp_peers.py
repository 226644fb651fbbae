"""MCP's own reference servers."""

import os
import re
import subprocess

import pytest

from support import call, wait_for

from .helpers import LOOPBACK, completions, peer


@pytest.fixture(scope="module")
def everything_url(tmp_path_factory):
    home = tmp_path_factory.mktemp("everything")
    command = ["node", "--require", LOOPBACK, peer("mcp-server-everything"), "streamableHttp"]
    env, log = {"PATH": os.environ["PATH"], "HOME": str(home), "PORT": "0"}, home / "log"
    with log.open("w") as out, subprocess.Popen(command, env=env, stdout=out, stderr=out) as process:
        try:
            port = wait_for(lambda: re.search(r"loopback port (\d+)\n", log.read_text()), 60)[1]
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


@pytest.fixture(params=["stdio", "http"])
def everything(request, user):
    if request.param == "http":
        user.server("ev", url=request.getfixturevalue("everything_url"))
    else:
        user.server("ev", command="node", args=[peer("mcp-server-everything"), "stdio"])


def test_everythings_tools_give_text_structure_images_and_errors(everything, project, model):
    project.mode("off")
    model.script(
        call("mcp__ev__get-sum", a=2, b=40),
        call("mcp__ev__get-structured-content", location="Chicago"),
        call("mcp__ev__get-tiny-image"),
        call("mcp__ev__get-resource-links", count=1),
        call("mcp__ev__get-sum", a="two", b=40),
    )
    total, weather, image, links, refused = project.turn().results
    assert "42" in total["output"]
    assert weather["output"].count("temperature") == 1
    assert model.last.all("image") and "iVBOR" not in image["output"]
    assert "demo://resource/" in links["output"]
    assert refused["isError"]


def test_everythings_prompts_are_commands_and_its_resources_mentions(everything, chat, model):
    session = chat()
    assert "ev" in session.ask("/mcp").text
    assert "/ev:args-prompt" in wait_for(lambda: completions(session.editor, "/ev:"))
    session.ask("/ev:args-prompt Paris Texas")
    assert "weather in Paris, Texas" in model.last.user
    session.ask('/ev:args-prompt state=Maine city="Bar Harbor"')
    assert "weather in Bar Harbor, Maine" in model.last.user
    assert "city" in session.ask("/ev:args-prompt").errors

    mention = "@ev:demo://resource/static/document/architecture.md"
    assert mention in completions(session.editor, "@ev:architecture")
    session.ask(f"Summarise {mention}")
    assert "Everything Server" in model.last.user


def test_filesystem_reads_freely_and_asks_before_it_writes(user, project, chat, model):
    user.server("fs", command="node", args=[peer("mcp-server-filesystem"), "${workspaceFolder}"])
    note, new = project.write("note.txt", "remember the milk"), project.root / "new.txt"
    session = chat()
    wait_for(lambda: "14 tools" in session.ask("/mcp").text, 60)
    model.script(
        call("mcp__fs__read_text_file", path=str(note)),
        call("mcp__fs__write_file", path=str(new), content="written"),
    )
    question = session.send().question()
    assert question["kind"] == "tool" and "written" in question["detail"]
    assert "remember the milk" in model.last.result and not new.exists()
    session.answer("allow", question)
    session.finish()
    assert new.read_text() == "written"
