"""Large inputs. Each case fills a project at `scale` times its full size, and gives the steps to measure."""

import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pytest

from scale_interfaces import END, Acp, Interface, Lsp, Neovim, Run, Serve, Served, Terminal
from support import REPO, Project, Raw, Request, RpcError, call, pause, sse
from support.wires import chat_chunk

MB = 1_000_000
# Work that is done again at each frame shows only in a stream that takes time.
BYTES_A_SECOND = 500_000
BURST_BYTES = 4_000
SERVERS: list[type[Interface]] = [Lsp, Run, Serve, Acp, Terminal]


@dataclass
class Step:
    """A turn in which the model gives `replies` and then its last words. It is run on a new server."""

    name: str
    replies: list[Any] = field(default_factory=list)
    through: list[type[Interface]] = field(default_factory=lambda: [Lsp])
    prompt: str = "Go."
    # Text that the model's last request must hold, to show that the work was done.
    proof: str = ""
    # Written before each run.
    files: dict[str, str] = field(default_factory=dict)
    reviews: int = 0
    mode: str = "off"
    session: str | None = None
    # Done in place of the turn.
    action: Callable[[Any], object] | None = None


def code(lines: float, word: str = "compute") -> list[str]:
    """Functions of five lines, two of which are alike in all of them."""
    shape = ["function f{0}(x)\n", "  local y = {1}(x, {0})\n", "  return y + {0} -- {1}\n", "end\n", "\n"]
    return [shape[line % 5].format(line // 5, word) for line in range(int(lines))]


def trickle(content: str, tool: str | None = None) -> Raw:
    """Text, or a call's arguments, in pieces of four bytes."""

    def delta(**function: str) -> Any:
        return chat_chunk({"tool_calls": [{"index": 0, "id": "call_1", "function": function}]})

    head, tail = sse(delta(arguments="@") if tool else chat_chunk({"content": "@"})).split('"@"')
    body = [sse(delta(name=tool))] if tool else []
    for start in range(0, len(content), BURST_BYTES):
        pieces = (content[at : at + 4] for at in range(start, min(start + BURST_BYTES, len(content)), 4))
        body.append("".join(head + json.dumps(piece) + tail for piece in pieces))
        body.append(pause(BURST_BYTES / BYTES_A_SECOND))
    return Raw([*body, sse(chat_chunk({}, "tool_calls" if tool else "stop"), "[DONE]")])


def calls(project: Project, scale: float) -> Iterator[Step]:
    """A call of 1 MB in pieces of 4 bytes"""
    old, new = code(60_000 * scale), code(60_000 * scale, "derive")
    write = trickle(json.dumps({"path": "a.lua", "content": "".join(new)}), "write_file")
    yield Step("write_file", [write], [*SERVERS, Neovim], proof="Applied", files={"a.lua": ""})
    edits = [{"old": before, "text": after} for before, after in zip(old[1::5], new[1::5], strict=True)]
    edit = trickle(json.dumps({"path": "a.lua", "edits": edits}), "edit_file")
    yield Step("edit_file", [edit], [Lsp, Terminal], proof="Applied", files={"a.lua": "".join(old)})


def replies(project: Project, scale: float) -> Iterator[Step]:
    """A reply of 1 MB in pieces of 4 bytes"""
    size = int(MB * scale)
    sample = (REPO / "bench/reply.md").read_text()
    shapes = {
        "prose": (sample * 13)[:size].rpartition("\n\n#")[0],
        "one code block": f"```lua\n{''.join(code(60_000 * scale))}```",
        "one line": "some words " * (size // 11),
    }
    for name, content in shapes.items():
        through = SERVERS if name == "prose" else [Lsp, Terminal]
        yield Step(name, [trickle(f"{content}\n\n{END}")], [*through, Neovim])


def log(project: Project, scale: float) -> Iterator[Step]:
    """A log of 100 MB"""
    lines = int(MB * scale)
    line = "2025-01-01T00:00:00Z INFO served /api/items in 12 ms".ljust(99, ".") + "\n"
    project.write("app.log", line * lines + "the last line\n")
    yield Step("read_file at its end", [call("read_file", path="app.log", offset=lines)], proof="|the last")
    yield Step("grep, one match", [call("grep", pattern="last l")], proof="the last line")
    yield Step("grep, every line", [call("grep", pattern="INFO")], proof="served")
    yield Step("a mention", prompt="See @app.log", proof="served")
    yield Step("a command prints it", [call("run_command", command="cat app.log")], SERVERS, proof="the last")


def tree(project: Project, scale: float) -> Iterator[Step]:
    """A repository of 100,000 files"""
    count = int(100_000 * scale)
    project.write(".gitignore", "*.log\n/dist\n**/coverage\n.cache/\n*.py[cod]\n")
    for number in range(count):
        package = f"packages/group_{number // 5000}/package_{number // 100}"
        if number % 100 == 0:
            project.write(f"{package}/.gitignore", "/build\n*.tmp\n!keep.tmp\n**/generated/*.js\n")
        folder = "build" if number % 10 == 9 else f"src/module_{number // 10 % 10}"
        project.write(f"{package}/{folder}/file_{number}.lua", f"return {number % 50}\n" * 40)
    project.git("init")
    project.git("add", ".")
    project.git("-c", "gc.auto=0", "commit", "-m", "Start")
    project.write("packages/group_0/package_0/src/module_0/file_0.lua", "needle\n")
    yield Step("first request", through=SERVERS)
    yield Step("grep", [call("grep", pattern="ne+dle")], proof="needle")
    yield Step("grep, every file", [call("grep", pattern="ret.rn")], proof="return")
    yield Step("find_files", [call("find_files", pattern="**/*.lua")], proof="file_0.lua")
    yield Step("list_dir", [call("list_dir", path="packages")], proof="group_0")
    yield Step("@diff", prompt="See @diff", proof="+needle")
    yield Step("a sandboxed command", [call("run_command", command="ls")], proof="packages", mode="sandbox")


def session(project: Project, scale: float) -> Iterator[Step]:
    """A session of 10,000 messages"""
    turns, prompt = int(1000 * scale), "Take the next step."
    project.write("notes.txt", "A note.\n")
    project.write("a.lua", "".join(code(1000)))

    def work(request: Request) -> Any:
        if prompt not in str(request.messages[-1]["content"])[-200:] or not request.tools:
            return "That is done."
        edit = {"old": f"function f{done % 200}(", "text": f"-- {done}\nfunction f{done % 200}("}
        return [*[call("read_file", path="notes.txt")] * 6, call("edit_file", path="a.lua", edits=[edit])]

    project.mode("off")
    project.model.fallback, project.env["AGENT_CONTEXT_TOKENS"] = work, "32000"
    editor = project.editor()
    made = editor.session()
    for done in range(turns):  # noqa: B007
        made.ask(prompt)
        project.model.requests.clear()
    editor.close()
    id, reads = made.id, [call("read_file", path="notes.txt", limit=limit) for limit in range(1, 51)]
    yield Step("resume", through=[Lsp, Serve, Acp, Terminal], session=id, action=lambda _: None)
    yield Step("export", through=[Run], action=lambda run: run.margent("sessions", "export", id))
    yield Step("search", action=lambda lsp: lsp.client.sessions(query="nowhere"))
    yield Step("/diff", prompt="/diff", reviews=1, session=id)
    yield Step("/diff session", prompt="/diff session", reviews=1, session=id)
    yield Step("/undo", prompt="/undo", session=id)
    yield Step("resume and a prompt", through=[Terminal, Lsp, Run], session=id)
    yield Step("resume and 50 tool rounds", reads, session=id, proof="A note.")


def changes(project: Project, scale: float) -> Iterator[Step]:
    """A file of 200,000 lines, reviewed"""
    old = code(200_000 * scale)
    edits = [{"old": line, "text": line.replace("compute", "derive")} for line in old[1::40]]
    functions = ["".join(old[at : at + 5]) for at in range(0, len(old), 5)]
    random.Random(0).shuffle(functions)
    other = [line.replace("f", "g", 1) for line in code(len(old), "derive")]
    shapes = {
        "one edit": call("edit_file", path="a.lua", edits=edits[-1:]),
        "5,000 hunks": call("edit_file", path="a.lua", edits=edits),
        "rewritten": call("write_file", path="a.lua", content="".join(other)),
        "reordered": call("write_file", path="a.lua", content="".join(functions)),
    }
    for name, change in shapes.items():
        through: list[type[Interface]] = [Lsp]
        through += [Serve, Acp, Terminal, Neovim] if name == "5,000 hunks" else []
        files = {"a.lua": "".join(old)}
        yield Step(name, [change], through, proof="Applied", files=files, reviews=1, mode="ask")

    def in_a_buffer(neovim: Neovim) -> None:
        neovim.nvim.command("edit a.txt")
        neovim.ask("Go.", 0)

    change, files = call("edit_file", path="a.txt", edits=edits), {"a.txt": "".join(old)}
    yield Step(
        "5,000 hunks in a buffer", [change], [Neovim], proof="Applied", files=files, action=in_a_buffer
    )


def batches(project: Project, scale: float) -> Iterator[Step]:
    """500 files, 1,000 calls and 10,000 diagnostics"""
    files = {f"src/file_{number}.lua": "".join(code(200)) for number in range(int(500 * scale))}
    uris = [(project.root / name).as_uri() for name in files]
    asked: dict[str, Any] = {"proof": "Applied", "files": files, "reviews": len(files), "mode": "ask"}
    edits = [call("edit_file", path=name, edits=[{"old": "f0(", "text": "g("}]) for name in files]
    yield Step("a batch, reviewed", [edits], [Lsp, Serve, Neovim], **asked)
    yield Step("a batch, unasked", [edits], [Run, Acp, Terminal], proof="Applied", files=files)
    reads = [call("read_file", path=name, limit=limit) for name in files for limit in (5, 10)]
    yield Step("1,000 reads", [reads], [*SERVERS, Neovim], proof="function f1")

    span = {"start": {"line": 0, "character": 9}, "end": {"line": 0, "character": 11}}
    renamed = {"changes": {uri: [{"range": span, "newText": "g"}] for uri in uris}}
    old = [{"uri": uri, "line": n, "level": "error", "message": "Unused"} for uri in uris for n in range(20)]

    def with_servers(problems: list[Any], reviews: int) -> Callable[[Lsp], None]:
        def action(lsp: Lsp) -> None:
            def diagnostics(wanted: list[str]) -> Any:
                changed = "g(" in project.read("src/file_0.lua")
                served = [{"uri": uri, "reports": 1 + changed} for uri in wanted]
                return {"served": served, "diagnostics": problems}

            lsp.client.language.answers.append(renamed)
            lsp.client.language.diagnostics = diagnostics
            lsp.ask("Go.", reviews)

        return action

    rename = call("navigate", action="rename", path="src/file_0.lua", line=1, symbol="f0", new_name="g")
    served: dict[str, Any] = {"through": [Served], "files": files, "mode": "ask"}
    yield Step("a rename", [rename], action=with_servers([], len(files)), proof="Applied", **served)
    yield Step("diagnostics", [call("diagnostics")], action=with_servers(old, 0), proof="Unused", **served)
    yield Step("an edit among them", edits[:1], action=with_servers(old, 1), proof="Applied", **served)
    yield Step("a batch among them", [edits], action=with_servers(old, len(files)), proof="Applied", **served)


def prompts(project: Project, scale: float) -> Iterator[Step]:
    """A prompt of 4 MiB"""
    size = int((4 << 20) * scale) - 100
    through = [Lsp, Serve, Acp, Terminal]
    lines = "".join(code(size / 10))
    yield Step("code", through=through, prompt=lines[:size] + " Explain.", proof="Explain.")
    yield Step("one line", through=[Lsp, Terminal], prompt="word " * (size // 5) + "Why?", proof="Why?")
    decorated = "".join(f"@route_{number}\ndef handler(): ...\n" for number in range(size // 34))
    yield Step("full of @", prompt=decorated + "Explain.", proof="Explain.")


def refusals(project: Project, scale: float) -> Iterator[Step]:
    """Input that is refused"""
    project.write("a.lua", "".join(code(200_000 * scale)))
    misses = [{"old": f"function h{number}(", "text": ""} for number in range(int(200 * scale))]
    yield Step("200 edits that miss", [call("edit_file", path="a.lua", edits=misses)], proof="0 matches")
    grow = call("edit_file", path="a.lua", edits=[{"old": "compute", "text": "x" * 5000, "all": True}])
    yield Step("an edit that adds 400 MB", [grow], proof="16 MiB")
    project.write("big.txt", "A line.\n" * int(25 * MB * scale))
    edit = call("edit_file", path="big.txt", edits=[{"old": "A", "text": ""}])
    yield Step("an edit to 200 MB", [edit], proof="16 MiB")

    def too_long(lsp: Lsp) -> None:
        with pytest.raises(RpcError, match="4 MiB"):
            lsp.ask("word " * int(10 * MB * scale), 0)

    yield Step("a prompt of 50 MB", through=[Lsp, Serve], action=too_long)


CASES = [calls, replies, log, tree, session, changes, batches, prompts, refusals]
