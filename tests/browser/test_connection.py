"""The connection is cut for real, between the browser and the server."""

import pytest
from playwright.sync_api import expect

from support import Hold, call

from .served import Chat, Relay, Served
from .test_chat import EDIT, HUNKS, LINES


@pytest.fixture
def relay(served):
    with Relay(served.port) as relay:
        yield relay


@pytest.fixture
def proxy(relay):
    return {"server": relay.url}


def cut(chat, relay):
    relay.cut()
    expect(chat.banner).to_contain_text("Reconnecting")


def mend(chat, relay):
    relay.mend()
    expect(chat.banner).to_be_empty()


def test_a_stream_goes_on_with_nothing_lost_or_doubled(chat, relay, model):
    offline, online = Hold(), Hold()
    model.script(["one ", offline, "two ", online, "three"])
    chat.send("Count")
    expect(chat.replies).to_have_text("one")
    cut(chat, relay)
    offline.release()
    online.wait()
    expect(chat.replies).to_have_text("one")
    mend(chat, relay)
    expect(chat.replies).to_have_text("one two")
    online.release()
    chat.finished("one two three")
    expect(chat.page.locator(".bubble")).to_have_text(["Count"])


def test_a_review_goes_on_where_it_was(chat, relay, model, project):
    project.write("a.txt", LINES)
    model.script(EDIT)
    chat.send("Change it")
    expect(chat.hunks).to_have_count(3)
    chat.page.keyboard.press("Shift+Tab")
    chat.page.keyboard.press("n")
    expect(chat.hunks).to_have_count(2)
    cut(chat, relay)
    # A key pressed now must not take effect later.
    chat.page.keyboard.press("y")
    expect(chat.cards).to_contain_text("not connected")
    mend(chat, relay)
    expect(chat.cards).not_to_contain_text("not connected")
    chat.page.keyboard.press("n")
    expect(chat.hunks).to_have_count(1)
    chat.page.reload()
    chat.button("Accept hunk (y)").click()
    chat.finished("Done.")
    assert project.read("a.txt") == LINES.replace(*HUNKS[2])


def test_a_question_that_opened_meanwhile_is_shown(chat, relay, model, project):
    hold = Hold()
    model.script(["Wait.", hold, call("run_command", command="echo ran > ran.txt")])
    chat.send("Go")
    expect(chat.replies).to_have_text("Wait.")
    cut(chat, relay)
    hold.release()
    chat.send("typed while away")
    expect(chat.input).to_have_value("typed while away")
    mend(chat, relay)
    expect(chat.cards).to_contain_text("echo ran")
    chat.cards.get_by_role("button").first.click()
    chat.finished("Wait.", "Done.")
    assert project.read("ran.txt") == "ran\n"
    expect(chat.transcript).not_to_contain_text("typed while away")


def test_after_a_restart_the_page_says_that_its_link_is_old(chat, served, project):
    chat.send("Hello")
    chat.finished("Done.")
    chat.input.fill("not yet sent")
    served.stop()
    expect(chat.banner).to_contain_text("Reconnecting")
    restarted = Served(project, served.port)
    expect(chat.banner).to_contain_text("link is no longer valid")
    chat.finished("Done.")
    expect(Chat(chat.page, restarted.link()).input).to_have_value("not yet sent")
