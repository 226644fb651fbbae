"""A page from elsewhere gets nothing, even with the token. The scripted model's server plays that site."""

from playwright.sync_api import expect

from support import Raw

OPEN_SOCKET = """(url) => new Promise((resolve) => {
  const socket = new WebSocket(url);
  socket.onopen = () => resolve("open");
  socket.onerror = () => resolve("refused");
})"""

# The kind of request that a browser sends without asking the server first.
POST_PROMPT = """async (url) => {
  await fetch(url, { method: "POST", mode: "no-cors", body: JSON.stringify({ message: "Go" }) });
}"""


def socket_of(served):
    return served.link("/ws").replace("http", "ws", 1)


def test_another_origin_is_refused(page, served, model):
    model.pages["/site"] = Raw("<title>Elsewhere</title>", headers={"Content-Type": "text/html"})
    page.goto(f"{model.origin}/site")
    assert page.evaluate(OPEN_SOCKET, socket_of(served)) == "refused"
    with page.expect_response(served.link("/agent")) as answer:
        page.evaluate(POST_PROMPT, served.link("/agent"))
    assert answer.value.status == 403
    assert not model.requests

    page.goto(served.link())
    assert page.evaluate(OPEN_SOCKET, socket_of(served)) == "open"


def test_without_the_token_there_is_no_page_and_no_socket(page, served):
    for path in "/", "/settings", "/?token=wrong":
        assert page.goto(served.origin + path).status == 401
        expect(page.locator("body")).to_contain_text("link")
    page.goto(served.link())
    assert page.evaluate(OPEN_SOCKET, socket_of(served).split("?")[0]) == "refused"


def test_a_link_in_a_reply_is_not_told_the_token(chat, context, model):
    model.pages["/site"] = Raw("<title>Elsewhere</title>", headers={"Content-Type": "text/html"})
    model.script(f"See [the site]({model.origin}/site).")
    chat.send("Where?")
    chat.finished("See the site.")
    with context.expect_page() as opened:
        chat.page.get_by_role("link", name="the site").click()
    expect(opened.value).to_have_title("Elsewhere")
    assert opened.value.evaluate("[document.referrer, window.opener]") == ["", None]
