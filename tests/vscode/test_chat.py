import base64
import re

import pytest
from playwright.sync_api import expect

from support import Hold, call, text, think, usage, wait_for

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def test_a_reply_streams_as_markdown_with_code_to_copy(window, model):
    hold = Hold()
    code = "def greet():\n    return 1"
    model.script(
        [think("Let me see."), "Some **bold**", hold, f" text.\n\n```python\n{code}\n```", usage(1234)]
    )
    window.send("Hello there")
    expect(window.chat.locator(".reply strong")).to_have_text("bold")
    expect(window.button("Stop")).to_be_visible()
    hold.release()
    window.finished("return 1")
    assert "Hello there" in model.last.user
    expect(window.chat.locator(".hljs-keyword").first).to_have_text("def")
    expect(window.chat.locator(".usage")).to_contain_text(re.compile(r"1[.,]2"))

    expect(window.transcript.get_by_text("Let me see.")).to_be_hidden()
    window.transcript.get_by_text("Reasoning").click()
    expect(window.transcript.get_by_text("Let me see.")).to_be_visible()
    window.button("Copy code").click()
    wait_for(lambda: window.page.evaluate("navigator.clipboard.readText()") == code)


def test_blocks_longer_than_a_slice_are_drawn_whole(window, model):
    code = "\n".join(f"value_{n} = {n}" + "\n" * (n % 7 == 0) for n in range(1, 600))
    items = "".join(f"{n}. item {n}\n   - inner {n}\n" for n in range(1, 10)) + "".join(
        f"{n}. item {n}\n" for n in range(10, 401)
    )
    rows = "| a | b |\n|---|---|\n" + "".join(f"| left {n} | right {n} |\n" for n in range(300))
    model.script(text(f"```python\n{code}\n```\n\n{items}\n{rows}\n{'word ' * 1000}\n\nEnd.", 97, 0.005))
    window.send("Go")
    window.finished("End.")
    reply = window.chat.locator(".reply")
    assert reply.locator("pre").all_text_contents() == [code]
    assert [reply.locator(part).count() for part in ("ol", "ol > li", "li li")] == [1, 400, 9]
    assert [reply.locator(part).count() for part in ("table", "tbody tr")] == [1, 300]
    assert reply.text_content().count("word") == 1000


def test_markup_from_the_model_stays_text(window, model):
    image = f"{model.origin}/pixel.png"
    model.script(
        f"<script>document.title = 'ran'</script>\n\nA <code><img src='{image}'> tag, ![picture]({image}),"
        " [one](command:workbench.action.closeSidebar), [two](javascript:alert(1)) and [web](https://example.com)."
    )
    window.send("<b>mine</b>")
    window.finished("web")
    expect(window.transcript).to_contain_text("<script>document.title")
    expect(window.transcript).to_contain_text("A <code><img src=")
    expect(window.transcript).to_contain_text("<b>mine</b>")
    expect(window.transcript.locator("script, img, b")).to_have_count(0)
    assert window.transcript.locator("a").all_text_contents()[-2:] == ["picture", "web"]

    # Were the sanitiser to let one through, the page's policy would still refuse it.
    refused = window.transcript.evaluate(
        """(_, src) => new Promise((resolve) => {
            addEventListener("securitypolicyviolation", (event) => resolve(event.blockedURI));
            new Image().src = src;
        })""",
        image,
    )
    assert refused == image
    assert not [path for path, _ in model.gets if "pixel" in path]


def test_file_references_and_tool_calls_open(window, model, project):
    project.write("notes.txt", "alpha\nbeta\ngamma\n")
    model.script(call("read_file", path="notes.txt"), "See `notes.txt:3`, not `console.log`.")
    window.send("Look")
    window.finished("See")
    expect(window.transcript.get_by_text("gamma")).to_be_hidden()
    window.chat.locator(".tool summary").press("Enter")
    expect(window.chat.locator(".tool")).to_contain_text("gamma")
    window.chat.locator(".reply").get_by_role("link").press("Enter")
    expect(window.editor("notes.txt")).to_be_visible()
    expect(window.page.locator(".statusbar")).to_contain_text("Ln 3, Col 1")


def test_a_question_takes_no_focus_and_no_stray_key(window, model, project):
    hold = Hold()
    command = "echo started; until test -e go; do sleep 0.1; done; touch ran"
    model.script(["Wait.", hold, call("run_command", command=command)])
    window.send("Run it")
    hold.wait()
    window.page.keyboard.type("my next")
    hold.release()
    expect(window.cards).to_contain_text(command)
    expect(window.status_bar).to_contain_text("1 waiting")
    window.page.keyboard.type(" y a message")
    expect(window.input).to_have_value("my next y a message")

    window.cards.get_by_role("button").first.press("Enter")
    expect(window.chat.locator(".tool .output")).to_have_text("started")
    assert not project.exists("ran")
    project.write("go", "")
    window.finished()
    assert project.exists("ran")
    expect(window.input).to_be_focused()


def test_deny_with_feedback_then_always(window, model, project):
    again = call("run_command", command="touch second")
    model.script(call("run_command", command="touch first"), again, again)
    window.send("Run it")
    window.button("Deny with feedback…").click()
    window.page.keyboard.type("name it second\n")
    expect(window.cards).to_contain_text("touch second")
    assert "name it second" in model.last.result
    window.button("Always…").click()
    window.cards.locator(".folded").get_by_role("button").first.click()
    window.finished()
    assert (project.exists("first"), project.exists("second"), len(model.last.results)) == (False, True, 3)


def test_queue_take_back_and_stop(window, model):
    model.script(["Working", Hold()])
    window.send("Start")
    expect(window.transcript).to_contain_text("Working")
    window.send("On second thought")
    window.button("Take back").click()
    expect(window.input).to_have_value("On second thought")
    expect(window.transcript).not_to_contain_text("On second thought")

    window.send("/compact now")
    expect(window.chat.locator(".notice.error")).to_be_visible()
    expect(window.input).to_have_value("/compact now")
    window.button("Stop").click()
    expect(window.button("Stop")).to_be_hidden()
    expect(window.chat.locator(".notice").last).to_have_text("Cancelled.")
    assert len(model.requests) == 1


@pytest.mark.parametrize("key", [{"isComposing": True}, {"keyCode": 229}])
def test_enter_that_confirms_an_input_method_sends_nothing(window, model, key):
    window.input.fill("日本")
    window.input.dispatch_event("keydown", {"key": "Enter", **key})
    window.input.press("Shift+Enter")
    expect(window.input).to_have_value("日本\n")
    window.input.press("Enter")
    window.finished()
    assert len(model.requests) == 1


def test_completion_and_earlier_inputs(window):
    window.input.press_sequentially("/hel")
    expect(window.chat.get_by_role("option")).to_have_text([re.compile("^/help")])
    window.input.press("Tab")
    expect(window.input).to_have_value("/help ")
    window.input.press("Enter")
    window.finished("/resume")
    window.send("Remember this")
    window.finished()
    window.input.fill("draft")
    window.input.press("Home")
    window.input.press("ArrowUp")
    expect(window.input).to_have_value("Remember this")
    window.input.press("ArrowDown")
    expect(window.input).to_have_value("draft")


def test_pickers_switch_model_effort_and_mode(window, model):
    window.setting("Model").click()
    window.chat.get_by_role("combobox").fill("spa")
    window.page.keyboard.press("Enter")
    expect(window.setting("Model")).to_have_text("spare")
    window.setting("Reasoning effort").click()
    window.chat.get_by_role("option", name="high", exact=True).click()
    expect(window.setting("Reasoning effort")).to_have_text("high")
    window.send("Hi")
    window.finished()
    assert (model.last.json["model"], model.last.json["reasoning_effort"]) == ("spare", "high")

    window.command("Margent: Select Model")
    window.choose("scripted")
    expect(window.setting("Model")).to_have_text("scripted")
    window.setting("Mode").click()
    window.chat.get_by_role("option", name="Plan").click()
    expect(window.status_bar).to_contain_text("Plan")
    model.script("The plan.", "Carried out.")
    window.send("Plan it")
    window.button("Carry out the plan").click()
    window.finished("Carried out.")
    expect(window.setting("Mode")).not_to_have_text("Plan")


def test_a_selection_and_a_pasted_image_are_attachments(window, model, project):
    project.write("pick.txt", "one\n/reset chosen\nthree\n")
    window.put_cursor(window.open_file("pick.txt"), "chosen")
    window.page.keyboard.press("Shift+Home")
    window.command("Margent: Add Selection to Chat")
    attachments = window.chat.get_by_role("group", name="Attachments")
    expect(attachments).to_contain_text("pick.txt:2")
    window.input.evaluate(
        """(input, bytes) => {
            const clipboardData = new DataTransfer();
            clipboardData.items.add(new File([new Uint8Array(bytes)], "shot.png", { type: "image/png" }));
            input.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        list(base64.b64decode(PIXEL)),
    )
    expect(attachments).to_contain_text("Pasted image")
    window.send("Explain")
    window.finished()
    assert "/reset chosen" in model.last.user
    assert PIXEL in model.last.all("image")[0]


def test_the_view_follows_only_at_the_end(window, model):
    hold = Hold()
    model.script(["".join(f"Line {n}.\n\n" for n in range(80)), hold, "More.\n\n" * 30 + "Last."])
    window.send("Go")
    expect(window.transcript.get_by_text("Line 79.")).to_be_in_viewport()
    window.transcript.evaluate("(log) => (log.scrollTop = 100)")
    expect(window.button("Scroll to the end")).to_be_visible()
    hold.release()
    window.finished("Last.")
    assert window.transcript.evaluate("(log) => log.scrollTop") == 100
    window.button("Scroll to the end").click()
    expect(window.transcript.get_by_text("Last.")).to_be_in_viewport()


def test_exit_closes_the_chat(window):
    window.send("/exit")
    expect(window.input).to_be_hidden()
    window.open_chat()
    expect(window.input).to_be_focused()
