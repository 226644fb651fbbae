"""Failed requests: what is retried, for how long, and what the user is told."""

import json

import pytest

from support import Hold, Raw, http_error, pause

from .helpers import entry, every_wire, says


def network(project, **settings):
    project.configure(network={"retry_delay_ms": 5, **settings})


@every_wire
@pytest.mark.parametrize("status", [408, 429, 500, 503, 529])
def test_a_passing_failure_is_retried_visibly(project, model, status):
    model.script(http_error(status))
    run = project.run()
    assert run.stdout.strip() == "Done." and says(run.stderr, "retry|again")


@pytest.mark.parametrize(
    ("failure", "told"),
    [
        (http_error(400, "bad widget"), "bad widget"),
        (http_error(401, "unauthorized"), "key"),
        (http_error(404, "no such model"), "no such model"),
        (http_error(429, "You exceeded your quota", code="insufficient_quota"), "quota"),
        (http_error(429, "slow down", {"Retry-After": "259200"}), r"resets.*20\d\d"),
        (http_error(429, "slow down", {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), r"2100|2099|\d+ ?d"),
        (http_error(500, "do not insist", {"x-should-retry": "false"}), "do not insist"),
        (http_error(500, "no user query found in messages"), "OLLAMA_CONTEXT_LENGTH"),
        (Raw(json.dumps([{"error": {"message": "wrapped"}}]), 400), "wrapped"),
        (Raw(json.dumps({"message": {"detail": [{"msg": "extra field"}]}}), 422), "extra field"),
        (Raw("plain words", 403), "plain words"),
    ],
)
def test_a_lasting_failure_is_reported_at_once_and_the_session_goes_on(session, model, failure, told):
    model.script(failure)
    turn = session.ask()
    assert turn.reason == "error" and says(turn.errors, told)
    assert len(model.requests) == 1
    assert session.ask().reason == "done"


def test_attempts_are_capped_and_a_long_error_page_is_cut(project, model):
    network(project, attempts=3)
    model.fallback = Raw("<html>Bad gateway" + "<p>x</p>" * 20_000, 502)
    errors = project.turn(code=1).errors
    assert "502" in errors and len(errors) < 3000
    assert len(model.requests) == 3


def test_a_wait_is_shown_and_can_be_cancelled(session, model):
    model.script(http_error(429, "slow down", {"Retry-After": "100"}))
    session.send().wait("notice", lambda notice: says(notice["message"], "100"))
    session.request("cancel")
    assert session.finish().reason == "cancelled"
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("timer", "stream"),
    [("silence_seconds", [Hold()]), ("stall_seconds", [": keepalive\n\n", pause(0.1)] * 600)],
    ids=["silence", "only comments"],
)
def test_a_stream_that_says_nothing_times_out_and_is_retried(project, model, timer, stream):
    network(project, **{timer: 1})
    model.script(Raw(stream))
    assert project.turn(timeout=30).text == "Done."


def test_an_unreachable_server_is_named(project, closed_port):
    project.env["AGENT_BASE_URL"] = f"http://127.0.0.1:{closed_port}/v1"
    errors = project.turn(code=1).errors
    assert str(closed_port) in errors and says(errors, "refused")


def test_a_web_page_in_place_of_a_stream_is_an_error(project, model):
    model.fallback = Raw("<html>Sign in to the hotel network</html>", headers={"Content-Type": "text/html"})
    assert says(project.turn(code=1).errors, "hotel network|html")


@pytest.mark.parametrize(
    "fields", [("max_tokens", "max_completion_tokens"), ("max_completion_tokens", "max_tokens")]
)
def test_a_refused_token_limit_field_is_swapped_once(project, model, fields):
    project.configure(models=[entry(model, max_output_tokens=1000, max_tokens_field=fields[0])])
    model.script(http_error(400, f"Unsupported parameter: '{fields[0]}' is not supported with this model."))
    project.run()
    assert [request.json.get(fields[1]) for request in model.requests] == [None, 1000]


def test_a_model_that_needs_responses_never_has_reasoning_turned_off(project, model):
    message = (
        "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
    )
    model.fallback = lambda request: http_error(400, message) if request.wire == "openai" else "Done."
    turn = project.turn(code=None)
    assert model.last.wire == "responses" or says(turn.errors, "set .*`responses`")
    assert all(request.json.get("reasoning_effort") != "none" for request in model.requests)


@pytest.mark.parametrize("wire", ["anthropic"])
def test_an_older_claude_gets_a_thinking_budget_in_place_of_adaptive_effort(session, model):
    def older(request):
        if request.json.get("thinking", {}).get("type") == "adaptive":
            return http_error(400, "adaptive thinking is not supported on this model")
        if "output_config" in request.json:
            return http_error(400, "This model does not support the effort parameter.")
        return "Done."

    model.fallback = older
    session.ask("/effort high")
    assert session.ask().text == "Done."
    assert 1024 <= model.last.json["thinking"]["budget_tokens"] < model.last.json["max_tokens"]


@pytest.mark.parametrize("field", ["prompt_cache_key", "stream_options"])
def test_a_server_that_refuses_an_optional_field_still_works(project, model, field):
    refusal = http_error(400, f"property '{field}' is unsupported")
    model.fallback = lambda request: refusal if field in request.json else "Done."
    assert project.turn().text == "Done."
