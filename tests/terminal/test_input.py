"""Writing a message, and the keys round a turn."""

import base64

import pytest

from server.helpers import LINGER, assert_ends, child_of, lines, linux_only, shell
from support import Hold


def last_message(model):
    return model.last.all("user")[-1]


@pytest.mark.parametrize("key", ["ctrl+j", "alt+enter", "shift+enter"])
def test_a_message_can_have_several_lines(chat, model, key):
    chat.press("a", key, "b", "up", "c")
    chat.see_input("ac\nb")
    chat.ask("")
    assert last_message(model).endswith("ac\nb") and len(model.requests) == 1


def test_a_blank_message_is_not_sent(chat, model):
    chat.press("enter", " ", "enter")
    chat.ask("Real.")
    assert len(model.requests) == 1


def test_history_gives_earlier_messages_and_then_the_draft_back(start, model):
    model.script("One.", "Two.")
    chat = start()
    chat.ask("first", "One.")
    chat.ask("second", "Two.")
    chat.type("draft")
    for key, shown in [("up", "second"), ("up", "first"), ("down", "second"), ("down", "draft")]:
        chat.press(key)
        chat.see_input(shown)
    later = start()
    later.press("up")
    later.see_input("second")


def test_a_paste_is_kept_whole_and_sends_nothing(chat, model):
    pasted = "if x:\n\ttabbed 日本語\n\n" + lines(300) + "last"
    chat.paste(pasted)
    chat.type(" typed")
    chat.see("last typed")
    assert not model.requests
    chat.ask("")
    assert last_message(model).endswith(pasted + " typed")


def test_a_mention_is_completed_fuzzily_and_attached(chat, project, model):
    project.write("src/deep/the parser.rs", "the source")
    project.write("src/other.rs", "something else")
    chat.type("See @dprsr")
    chat.see('▸ @"src/deep/the parser.rs"')
    chat.press("tab")
    chat.see_input('See @"src/deep/the parser.rs"')
    chat.ask("now")
    assert "the source" in model.last.user and "something else" not in model.last.user


def test_esc_closes_the_completions_and_leaves_the_turn_running(chat, model):
    hold = Hold()
    model.script([hold, "Done."])
    chat.send()
    hold.wait()
    chat.type("/he")
    chat.see("▸ /help")
    chat.press("esc")
    chat.gone("/help")
    hold.release()
    chat.see("Done.")


def test_a_command_is_completed_and_runs_without_the_model(chat, model):
    chat.type("/mod")
    chat.see("▸ /model", "/mode ")
    chat.press("down")
    chat.see("▸ /mode ")
    chat.press("tab")
    chat.send("plan")
    chat.see_footer("plan")
    assert not model.requests


def test_your_own_command_runs_unasked_and_the_model_sees_it_later(chat, model):
    chat.ask("!echo $((6*7))nd", until="42nd")
    assert not model.requests
    chat.ask()
    assert "42nd" in model.last.text


def test_esc_cancels_a_reply_and_keeps_the_draft(chat, model):
    model.script(["So far", Hold()])
    chat.send()
    chat.see("So far")
    chat.type("draft\x1b")
    chat.see("Cancelled", "So far")
    chat.see_input("draft")
    chat.ask("")


@linux_only
@pytest.mark.parametrize("key", ["esc", "ctrl+c"])
def test_cancelling_ends_a_running_command(start, project, model, key):
    model.script(shell(LINGER))
    chat = start("--mode", "off")
    chat.send()
    child = child_of(project)
    chat.see("○ Run")
    chat.press(key)
    assert_ends(child)
    chat.idle("⊘ Run")
    chat.ask()


def test_a_message_during_a_turn_steers_it_and_can_be_taken_back(chat, model):
    hold = Hold()
    model.script(["Working.", hold], "Steered.")
    chat.send()
    hold.wait()
    chat.send("go left")
    chat.see("queued")
    chat.press("alt+up")
    chat.see_input("go left")
    chat.gone("queued")
    chat.press("ctrl+w")
    chat.send("right")
    chat.see("queued")
    hold.release()
    chat.idle("Steered.")
    assert "go right" in model.last.user and "go left" not in model.last.user


def test_cancelling_puts_a_queued_message_back_in_the_input(chat, model):
    model.script(["Working.", Hold()])
    chat.send()
    chat.see("Working.")
    chat.send("go left")
    chat.see("queued")
    chat.press("esc")
    chat.see("Cancelled")
    chat.see_input("go left")
    assert chat.text.count("go left") == 1


def test_shift_tab_goes_round_the_safe_modes(chat):
    for mode in ("edits", "plan", "ask"):
        chat.press("shift+tab")
        chat.see_footer(rf"\b{mode}\b")


def test_a_plan_is_carried_out_with_one_key(start, model):
    model.script("The plan.")
    chat = start("--mode", "plan")
    chat.ask(until="Ctrl+G")
    chat.press("ctrl+g")
    chat.idle("Done.")
    assert "plan" not in chat.footer and len(model.requests) == 2


def test_the_menu_switches_the_model_the_mode_and_the_effort(chat, model):
    chat.choose("Model", "openai/scripted-mini")
    chat.see_footer("scripted-mini")
    chat.choose("Mode", "edits")
    chat.see_footer("edits")
    chat.choose("Effort", "high")
    chat.see_footer("high")
    chat.ask()
    assert (model.last.json["model"], model.last.json["reasoning_effort"]) == ("scripted-mini", "high")


def test_the_menu_leaves_the_draft_alone(chat):
    chat.type("draft")
    chat.choose("Mode", "plan")
    chat.see_footer("plan")
    chat.see_input("draft")
    chat.press("ctrl+k", "x", "esc", "s")
    chat.see_input("drafts")


def test_the_menu_offers_skills(start, project, model):
    skill = "---\nname: pdf\ndescription: Reads PDFs\n---\nThe skill's body."
    project.write(project.agent_home / "skills/pdf/SKILL.md", skill)
    chat = start()
    chat.choose("Skills", "/pdf")
    chat.see_input("/pdf")
    chat.ask("report")
    assert "The skill's body." in model.last.text


def test_the_menu_shows_mcp_servers(start, project):
    project.margent("mcp", "add", "broken", "--", "no-such-program")
    chat = start()
    chat.choose("MCP servers")
    chat.see("broken", "no-such-program")


def test_the_menu_copies_the_last_reply_as_markdown(chat, model):
    reply = "Some **words**.\n\n```sh\nls\n```\n\nDone."
    model.script(reply)
    chat.ask()
    chat.choose("Copy")
    chat.wait(lambda: b"\x1b]52;c;" + base64.b64encode(reply.encode()) in chat.output)
