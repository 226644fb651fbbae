"""Long sessions: summarising the history so that it fits the window."""

import itertools

import pytest

from support import Hold, http_error, stop, think, usage

from .helpers import entry, every_wire, lines, read, says, transcript, write

WINDOW = 16_000
SUMMARY = "So far: the widgets were counted."
TASK = "Count the widgets, please; keep  this  spacing."
OVERFLOWS = {
    "openai": http_error(400, "Your input is too long.", code="context_length_exceeded"),
    "responses": http_error(400, "Your input exceeds the context window of this model."),
    "anthropic": http_error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
    "vllm": http_error(400, "This model's maximum context length is 16000 tokens."),
    "llama.cpp": http_error(400, "the request exceeds the available context size, try increasing it"),
}


def wants_summary(request):
    return not request.tools or (
        says(request.items[-1].text, "summar") and SUMMARY not in request.items[-1].text
    )


class Worker:
    """A model with a small window that reads file after file, and summarises when asked."""

    def __init__(self, project, model, rounds, extra=()):
        self.left, self.extra, self.summary = rounds, list(extra), SUMMARY
        self.summaries, self.steps, self.overflows = [], [], 0
        for n in range(10):
            project.write(f"{n}.txt", lines(100, l1=f"file {n}"))
        project.env["AGENT_CONTEXT_TOKENS"] = str(WINDOW)
        project.configure(max_rounds=2000)
        model.fallback = self

    def __call__(self, request):
        if len(request.body) // 4 > WINDOW:
            self.overflows += 1
            return OVERFLOWS[request.wire]
        if wants_summary(request):
            self.summaries.append(request)
            return self.summary
        self.steps.append(request)
        self.left -= 1
        return (
            [*self.extra, read(f"{self.left % 10}.txt", limit=100 + self.left)]
            if self.left >= 0
            else "Finished."
        )


@pytest.fixture
def chatted(session, model):
    """A session with a few turns behind it."""
    for topic in ["apples", "pears", "plums"]:
        model.script(read(f"{topic}.txt"), f"All about {topic}. " * 300)
        session.ask(f"Tell me about {topic}.")
    model.requests.clear()
    return session


def test_a_thousand_rounds_finish_in_a_small_window(project, model):
    worker = Worker(project, model, 1000)
    assert project.run(TASK, timeout=280).stdout.strip() == "Finished."
    assert len(worker.steps) == 1001 and worker.overflows == 0
    assert 10 < len(worker.summaries) < 200
    assert all(TASK in request.user for request in worker.steps)


@every_wire
def test_the_threshold_compacts_with_a_notice_and_the_transcript_stays_whole(project, model):
    worker = Worker(project, model, 40)
    assert says(project.run(TASK).stderr, "compact|summar")
    assert worker.overflows == 0 and SUMMARY in model.last.text and TASK in model.last.user
    breaks = sum(not later.extends(earlier) for earlier, later in itertools.pairwise(worker.steps))
    assert 0 < breaks <= len(worker.summaries)
    stored = transcript(project.editor())
    assert len(stored.results) == 40 and says(stored.notices, "compact|summar")


@every_wire
def test_a_compacted_session_resumes_with_the_same_history(project, model):
    Worker(project, model, 30)
    project.run(TASK)
    before = model.last
    project.run("Thanks.", "--continue")
    assert model.last.extends(before)


def test_it_compacts_when_the_provider_counts_nothing(project, model):
    worker = Worker(project, model, 40, [usage(0, 0)])
    project.run(TASK)
    assert worker.summaries and worker.overflows == 0


@pytest.mark.parametrize("wire", ["anthropic"])
def test_cached_tokens_count_towards_the_threshold(chatted, model):
    window = chatted.status["contextWindow"]
    model.script([read("a"), usage(window * 9 // 10, cached=window * 9 // 10 - 5)], SUMMARY)
    chatted.ask(TASK)
    assert SUMMARY in model.last.user


def test_the_threshold_is_configurable(project, model):
    worker = Worker(project, model, 20)
    project.env["AGENT_COMPACT_THRESHOLD"] = "0.5"
    project.run(TASK)
    assert max(len(request.body) // 4 for request in worker.steps) < WINDOW * 0.55


@pytest.mark.parametrize("wire", ["anthropic"])
def test_signed_reasoning_from_before_a_compaction_is_dropped(project, model):
    worker = Worker(project, model, 30, [think("Hm.")])
    project.run(TASK)
    assert next(request for request in worker.steps if SUMMARY in request.text).all("reasoning") == []


@pytest.mark.parametrize("server", OVERFLOWS)
def test_an_overflow_error_compacts_and_retries_with_the_request_last(chatted, model, server):
    model.script(OVERFLOWS[server], SUMMARY, "Counted.")
    assert chatted.ask(TASK).text == "Counted."
    assert SUMMARY in model.last.text and TASK in model.last.all("user")[-1]
    assert len(model.last.body) < len(model.requests[0].body)


def test_compacting_without_progress_stops_and_says_what_is_too_big(chatted, model):
    model.fallback = lambda request: SUMMARY if wants_summary(request) else OVERFLOWS["vllm"]
    turn = chatted.ask(TASK)
    assert turn.reason == "error" and says(turn.errors, "your message.*tokens")
    assert len(model.requests) <= 7


def test_one_oversized_message_does_not_end_the_session(project, model):
    Worker(project, model, 0)
    session = project.editor().session()
    assert session.ask("many words " * 20_000).reason == "error"
    assert session.ask("Something short.").text == "Finished."


def test_one_reply_with_huge_results_does_not_end_the_task(project, model):
    Worker(project, model, 0)
    model.script([read(project.write(f"big{n}.txt", lines(1500))) for n in range(6)])
    assert project.turn(TASK).text == "Finished."


def test_a_summary_request_that_overflows_is_shrunk(chatted, model):
    model.script(OVERFLOWS["vllm"], SUMMARY)
    assert chatted.ask("/compact").reason == "done"
    assert len(model.requests[1].body) < len(model.requests[0].body)


@pytest.mark.parametrize(
    "summary", [" ", ["So far: the wid", stop("length")], http_error(400)], ids=["blank", "cut off", "failed"]
)
def test_history_is_only_replaced_by_a_complete_summary(chatted, model, summary):
    model.fallback = summary
    assert chatted.ask("/compact").reason == "error"
    model.fallback = "Done."
    chatted.ask()
    assert "All about apples." in model.last.text


def test_compact_takes_a_focus_and_an_idle_session_stays_idle(chatted, model):
    model.script(SUMMARY)
    before = chatted.status["contextTokens"]
    turn = chatted.ask("/compact the pears")
    assert says(turn.notices, "compact|summar") and chatted.status["contextTokens"] < before
    assert (
        len(model.requests) == 1 and "the pears" in model.last.text and "All about apples." in model.last.text
    )
    chatted.ask()
    assert SUMMARY in model.last.text and "All about apples." not in model.last.text


def test_the_context_figure_after_a_compaction_counts_the_instructions_too(chatted, model):
    model.script(SUMMARY)
    chatted.ask("/compact")
    shown = chatted.status["contextTokens"]
    assert shown == pytest.approx(chatted.ask().of("message_end")[0]["inputTokens"], rel=0.4)


def test_a_message_sent_while_summarising_is_kept(chatted, model):
    model.script(OVERFLOWS["vllm"], [SUMMARY, hold := Hold()])
    chatted.send(TASK)
    hold.wait()
    chatted.steer("Use tabs.")
    hold.release()
    chatted.finish()
    assert TASK in model.last.user and "Use tabs." in model.last.user


def test_a_cancelled_compaction_changes_nothing(chatted, model):
    model.script(["So far", hold := Hold()])
    chatted.send("/compact")
    hold.wait()
    chatted.request("cancel")
    assert chatted.finish().reason == "cancelled"
    chatted.ask()
    assert "All about apples." in model.last.text


def test_another_provider_can_summarise(project, model, other):
    worker = Worker(project, model, 30)
    project.configure(
        models=[entry(model), entry(other, "cheap", "anthropic")], compaction={"provider": "cheap"}
    )
    other.fallback = SUMMARY
    project.run(TASK)
    assert other.requests and not worker.summaries and SUMMARY in model.last.text


def test_undo_reaches_back_past_a_compaction(project, chatted, model):
    model.script(write("a.txt", "x"), "Written.", SUMMARY)
    chatted.ask("Write a file.", answer="allow")
    chatted.ask("/compact")
    chatted.ask("/undo")
    assert not project.exists("a.txt")
    chatted.ask()
    assert "Write a file." not in model.last.text
