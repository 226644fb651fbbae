import re

from playwright.sync_api import expect

from support import Hold, call

from .served import Chat, Served

LINES = "".join(f"line {n:02}\n" for n in range(1, 31))
HUNKS = [("line 02\n", "first a\nfirst b\n"), ("line 15\n", "second\n"), ("line 28\n", "third\n")]
EDIT = call("edit_file", path="a.txt", edits=[{"old": old, "text": new} for old, new in HUNKS])


def test_a_reply_streams_in(chat, model, project):
    project.write("a.txt", "one\n")
    hold = Hold()
    model.script(call("read_file", path="a.txt"), ["It says ", hold, "**one**."])
    expect(chat.input).to_be_focused()
    chat.send("What is in a.txt?")
    expect(chat.replies).to_have_text("It says")
    expect(chat.page).to_have_title(re.compile("^Working · "))
    hold.release()
    chat.finished("It says one.")
    expect(chat.replies.locator("strong")).to_have_text("one")
    expect(chat.transcript).to_contain_text("Read a.txt")
    expect(chat.page).to_have_title("What is in a.txt? · work · Margent")


def test_only_the_accepted_hunks_are_written(chat, model, project):
    project.write("a.txt", LINES)
    model.script(EDIT)
    chat.send("Change it")
    expect(chat.hunks).to_have_count(3)
    expect(chat.page).to_have_title(re.compile("^● Needs your answer"))
    chat.button("Accept hunk (y)").first.click()
    expect(chat.hunks).to_have_count(2)
    chat.button("Comment (c)").first.click()
    chat.page.get_by_role("textbox", name="Comment").fill("keep line 15")
    chat.button("Reject hunk (n)").first.click()
    expect(chat.hunks).to_have_count(1)
    assert project.read("a.txt") == LINES
    chat.button("Accept hunk (y)").click()
    chat.finished("Done.")
    assert project.read("a.txt") == LINES.replace(*HUNKS[0]).replace(*HUNKS[2])
    assert "keep line 15" in model.last.result
    expect(chat.page).to_have_title("Change it · work · Margent")


def test_a_reload_returns_to_the_session_and_the_draft(chat, model):
    model.script("The first answer.")
    chat.send("The first question")
    chat.finished("The first answer.")
    chat.input.fill("half a thought")
    chat.page.reload()
    chat.finished("The first answer.")
    expect(chat.input).to_have_value("half a thought")

    first = chat.page.url
    chat.page.get_by_role("link", name="New session").click()
    expect(chat.page).not_to_have_url(first)
    expect(chat.replies).to_have_count(0)
    chat.button("Sessions").click()
    chat.page.get_by_role("option", name="The first question").click()
    chat.finished("The first answer.")
    expect(chat.page).to_have_url(first)


def test_a_link_to_a_session_that_is_gone_says_so(page, served):
    chat = Chat(page, served.link() + "&session=gone")
    expect(chat.transcript).to_contain_text("could not be resumed")
    expect(page).not_to_have_url(re.compile("session=gone"))


def test_tabs_run_side_by_side(chat, context, served, model):
    model.script(call("run_command", command="echo slow > slow.txt"), "The quick one.", "The slow one.")
    chat.send("Slow")
    expect(chat.cards).to_have_count(1)
    other = Chat(context.new_page(), served.link())
    other.send("Quick")
    other.finished("The quick one.")
    expect(other.cards).to_have_count(0)
    expect(other.page).to_have_title("Quick · work · Margent")

    twin = Chat(context.new_page(), chat.page.url)
    twin.cards.get_by_role("button").first.click()
    expect(chat.cards).to_have_count(0)
    chat.page.bring_to_front()
    chat.finished("The slow one.")
    other.finished("The quick one.")


def test_text_from_the_model_and_from_files_stays_text(chat, model, project):
    markup = "<img src=x onerror=window.ran=1><script>window.ran=1</script>"
    name = "<img src=y onerror=window.ran=1>.txt"
    requests = []
    chat.page.on("request", lambda request: requests.append(request.url))
    links = f"[press](javascript:window.ran=1) ![picture]({model.origin}/picture.png)"
    model.script([f"{markup}\n\n{links}", call("write_file", path=name, content=markup)])
    chat.send(markup)
    expect(chat.cards).to_contain_text(name)
    expect(chat.hunks).to_contain_text(markup)
    expect(chat.replies).to_contain_text(markup)
    expect(chat.page.locator(".bubble")).to_have_text(markup)
    chat.replies.get_by_text("press").click(position={"x": 5, "y": 5})
    expect(chat.page.locator("img, .items script, a[href^=javascript]")).to_have_count(0)
    assert chat.page.evaluate("window.ran") is None
    assert not requests
    expect(chat.page.get_by_role("heading", level=1)).to_contain_text("<img src=x")


def test_a_narrow_window_keeps_everything_in_reach(chat, model, project):
    chat.page.set_viewport_size({"width": 340, "height": 640})
    model.script(["word" * 100, call("write_file", path="long/" * 20 + "a.txt", content="wide " * 100)])
    chat.send("Go")
    expect(chat.hunks).to_have_count(1)
    for control in chat.button("Accept hunk (y)"), chat.button("Send"), chat.page.get_by_label("Settings"):
        expect(control).to_be_in_viewport(ratio=1)
    assert chat.hunks.locator(".diff").evaluate("(diff) => diff.scrollWidth <= diff.clientWidth")


def test_without_a_model_it_offers_the_demo(page, project):
    project.configure(models=[])
    chat = Chat(page, Served(project).link())
    chat.button("Try the demo").click()
    expect(page.get_by_role("button", name=re.compile("^Model: (?!No model)"))).to_be_visible()
    expect(page.locator(".notice.error")).to_have_count(0)
