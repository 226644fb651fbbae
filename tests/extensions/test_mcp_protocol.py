"""Both eras of the protocol, and servers that bend it."""

import json

import pytest

from server.helpers import PNG_BASE64, every_wire
from support import call, wait_for

from .helpers import definition, echo, tool
from .scripted_mcp import NEW

BYTES_BASE64 = "AAECAwQFBgcICQoLDA0ODw=="


def mcp_tools(request):
    return sorted(name for name in request.tools if name.startswith("mcp_"))


def test_a_new_server_is_called_without_a_handshake(user, use):
    log = user.scripted(era=NEW)
    assert use(echo(a=1))["output"] == 'echo got {"a": 1}'
    assert not log.of("initialize")
    assert "io.modelcontextprotocol/clientCapabilities" in log.of("tools/call")[0]["params"]["_meta"]


def test_a_new_server_gets_its_state_back_under_a_new_id(user, use):
    log = user.scripted(era=NEW)
    assert "echo got" in use(echo(state="opaque"))["output"]
    first, second = log.of("tools/call")
    assert first["id"] != second["id"]


def test_a_new_http_server_gets_the_routing_headers(remote, use):
    schema = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
    server = remote(era=NEW, tools=[tool("echo", inputSchema=schema)])
    assert "echo got" in use(echo(region="north"))["output"]
    headers = server.headers_of("tools/call")
    names = ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name", "Mcp-Param-Region", "Mcp-Session-Id"]
    assert [headers[name] for name in names] == [NEW, "tools/call", "echo", "north", None]


@pytest.mark.parametrize("probe", ["exit", "silence", -32601, -32602])
def test_an_old_server_connects_whatever_it_makes_of_the_probe(user, use, probe):
    user.scripted(probe=probe)
    assert "echo got" in use(echo())["output"]


def test_a_restarted_http_server_gets_a_new_handshake(remote, chat, model):
    server, session = remote(), chat()
    model.script(echo(n=1), "Done.", echo(n=2))
    session.ask()
    server.sessions.clear()
    assert "echo got" in session.ask().result["output"]
    assert [params["arguments"] for params in server.ran] == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize("era", [{}, {"era": NEW}], ids=["old", "new"])
def test_a_call_that_may_have_run_is_not_sent_again(remote, use, era):
    server = remote(**era)
    server.drop_calls = True
    assert use(echo())["isError"]
    assert len(server.ran) == 1


def test_every_page_of_tools_is_read_and_an_empty_cursor_is_a_cursor(user, project, model):
    pages = {"first": {"tools": [tool("a")], "nextCursor": ""}, "": {"tools": [tool("b")], "nextCursor": "2"}}
    user.scripted(pages=pages | {"2": {"tools": [tool("c")]}})
    project.run()
    assert mcp_tools(model.last) == ["mcp__s__a", "mcp__s__b", "mcp__s__c"]


def test_a_cursor_that_repeats_gives_each_tool_once(user, project, model):
    page = {"tools": [tool("a")], "nextCursor": "again"}
    user.scripted(pages={"first": page, "again": page})
    project.run()
    assert mcp_tools(model.last) == ["mcp__s__a"]


@pytest.mark.parametrize(
    "line",
    [
        "Server ready!",
        "",
        '{"level": "info"}',
        '{"jsonrpc": "2.0", "method": "notifications/progress", "params": 7}',
    ],
)
def test_noise_on_stdout_is_skipped(user, use, line):
    user.scripted(noise=[line])
    assert "echo got" in use(echo())["output"]


@pytest.mark.parametrize("odd", [{"outputSchema": "text"}, {"inputSchema": 7}, {"annotations": []}], ids=str)
def test_one_odd_tool_costs_no_other(user, project, model, odd):
    user.scripted(tools=[tool("a"), tool("odd", **odd), tool("b")])
    turn = project.turn()
    assert {"mcp__s__a", "mcp__s__b"} <= set(model.last.tools)
    assert "mcp__s__odd" in model.last.tools or "odd" in turn.notices


@every_wire
def test_schemas_are_put_in_a_form_that_vendors_take(user, project, model):
    either = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "path")]
    user.scripted(tools=[tool("bare"), tool("either", inputSchema={"oneOf": either})])
    project.run()
    for name in ("bare", "either"):
        offered = definition(model.last, f"mcp__s__{name}")
        schema = offered.get("parameters") or offered["input_schema"]
        assert schema["type"] == "object" and "properties" in schema and "oneOf" not in schema
    assert schema["properties"].keys() == {"id", "path"}


def test_names_that_vendors_refuse_are_mapped_and_called_by_the_real_one(user, project, model):
    names = ["docs.create", "docs_create", "docs/create", "x" * 100 + "1", "x" * 100 + "2", "créer"]
    user.scripted("my.server", tools=[tool(name) for name in names])
    model.script(lambda request: [call(name) for name in mcp_tools(request)])
    assert sorted(result["output"] for result in project.turn().results) == sorted(
        f"{n} got {{}}" for n in names
    )
    offered = mcp_tools(model.last)
    assert all(name.isascii() for name in offered)
    user.scripted("my.server", tools=[tool(name) for name in reversed(names)])
    project.run()
    assert mcp_tools(model.last) == offered


def test_text_and_different_structured_content_both_reach_the_model(user, use):
    user.scripted()
    result = {"content": [{"type": "text", "text": "Found one."}], "structuredContent": {"id": 4711}}
    output = use(echo(result=result))["output"]
    assert "Found one." in output and "4711" in output


def test_an_image_is_forwarded_and_other_binary_content_described(user, use, model):
    user.scripted()
    blob = {"uri": "demo://a.bin", "mimeType": "application/zip", "blob": BYTES_BASE64}
    content = [
        {"type": "image", "mimeType": "image/png", "data": PNG_BASE64},
        {"type": "audio", "mimeType": "audio/wav", "data": BYTES_BASE64},
        {"type": "resource", "resource": blob},
    ]
    output = use(echo(result={"content": content}))["output"]
    assert len(model.last.all("image")) == 1
    assert "audio" in output.lower() and "demo://a.bin" in output
    assert PNG_BASE64 not in output and BYTES_BASE64 not in output


def test_a_tools_error_stays_an_error(user, use):
    user.scripted()
    result = use(echo(result={"content": [{"type": "text", "text": "No such page."}], "isError": True}))
    assert result["isError"] and "No such page." in result["output"]


def test_a_huge_result_is_cut(user, use):
    user.scripted()
    output = use(echo(result={"content": [{"type": "text", "text": "a line\n" * 30_000}]}))["output"]
    assert "a line" in output and len(output) < 60_000


def test_a_tool_that_the_server_announces_joins_a_later_turn(user, chat, model):
    user.scripted()
    session = chat()
    model.script(echo(add="later"))
    session.ask()
    wait_for(lambda: session.ask() and "mcp__s__later" in model.last.tools, 5)


def many_tools(name):
    schema = {"type": "object", "properties": {"ticket": {"type": "string", "description": "Its key. " * 9}}}
    return [tool(name.format(n), description=f"Does job {n}.", inputSchema=schema) for n in range(500)]


@pytest.mark.parametrize("name", ["t{}", "update_the_project_board_column_{}"])
def test_500_tools_cost_under_4_kb_a_request(remote, project, model, name):
    project.run()
    remote(tools=many_tools(name))
    project.run()
    without, with_them = (len(request.body) for request in model.requests)
    assert 0 < with_them - without < 4096


def test_among_many_tools_the_model_looks_one_up_and_calls_it(remote, user, project, model):
    remote(tools=many_tools("job_{}"))
    user.hook("pre_tool", "cat > heard.json", match="mcp__s__job_*")
    model.script(
        call("mcp_tools", query="job_417"),
        call("mcp_call", name="mcp__s__job_417", arguments={"ticket": "A"}),
    )
    found, called = project.turn().results
    assert "mcp__s__job_417" in found["output"] and "ticket" in found["output"]
    assert called["output"] == 'job_417 got {"ticket": "A"}'
    heard = json.loads(project.read("heard.json"))
    assert (heard["tool"], heard["input"]) == ("mcp__s__job_417", {"ticket": "A"})
    assert model.last.extends(model.requests[0])


def test_among_many_tools_one_that_writes_still_asks(remote, use):
    server = remote(tools=[*many_tools("job_{}"), tool("wipe", annotations={})])
    assert use(call("mcp_call", name="mcp__s__wipe", arguments={}))["status"] == "refused"
    assert not server.ran
