"""The fetch tool. `127.0.0.1` and `localhost` are two hosts with the same scripted site behind them."""

import pytest

from support import Hold, Raw, call

from .helpers import says

PAGE = """<html><head><title>Guide</title><style>p { color: red }</style><script>track()</script></head>
<body><h1>Install</h1>   <p>Run <code>make</code> &amp; <a href="/next">read on</a>.</p></body></html>"""


def page(body, type="text/plain"):
    return Raw(body, headers={"Content-Type": type})


def redirect(to):
    return Raw("", 302, {"Location": to})


@pytest.fixture
def site(project, other):
    project.configure(permissions={"fetch": {"allowed_hosts": ["127.0.0.1"]}})
    other.fetch = lambda path: call("fetch", url=other.origin + path)
    other.elsewhere = other.origin.replace("127.0.0.1", "localhost")
    return other


def test_a_page_comes_back_as_compact_text(site, use):
    site.pages["/"] = page(PAGE, "text/html")
    output = use(site.fetch("/"))["output"]
    assert says(output, "Install.*make.* & .*read on")
    assert not says(output, r"<p>|color: red|track\(\)")
    assert "Authorization" not in site.gets[0][1]


def test_the_declared_charset_is_used(site, use):
    site.pages["/"] = page("café".encode("latin-1"), "text/plain; charset=iso-8859-1")
    assert "café" in use(site.fetch("/"))["output"]


def test_an_endless_page_is_cut_and_says_so(site, use):
    site.pages["/"] = page(["many words\n" * 2_000_000, Hold()])
    output = use(site.fetch("/"))["output"]
    assert "many words" in output and len(output) < 150_000
    assert says(output, "omitted|left out|cut|more")


def test_a_stalled_page_can_be_cancelled(site, session, model):
    site.pages["/"] = page([hold := Hold()])
    model.script(site.fetch("/"))
    session.send()
    hold.wait()
    session.request("cancel")
    assert session.finish().result["status"] == "cancelled"


def test_fetches_of_one_reply_run_side_by_side(site, session, model):
    holds = [Hold(), Hold()]
    site.pages = {f"/{n}": page([hold, "text"]) for n, hold in enumerate(holds)}
    model.script([site.fetch(path) for path in site.pages])
    session.send()
    for hold in reversed(holds):
        hold.wait()
        hold.release()
    assert [result["status"] for result in session.finish().results] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("path", "cause"), [("/missing", "404"), ("/zip", "zip|binary"), ("/loop", "redirect")]
)
def test_a_failure_names_its_cause(site, use, path, cause):
    site.pages = {"/zip": page(b"PK\x03\x04\0\0", "application/zip"), "/loop": redirect("/loop")}
    result = use(site.fetch(path))
    assert result["isError"] and says(result["output"], cause)


def test_only_the_web_can_be_fetched_and_nobody_is_asked_otherwise(project, session, model):
    secret = project.write(project.outside / "a.txt", "private")
    model.script([call("fetch", url=secret.as_uri()), call("fetch", url="not a url")])
    assert [result["status"] for result in session.ask().results] == ["error", "error"]


@pytest.mark.parametrize("decision", ["allow", "deny"])
@pytest.mark.parametrize("way", ["directly", "by a redirect", "behind a user name"])
def test_another_host_asks(site, session, model, way, decision):
    site.pages = {"/page": page("the text"), "/hop": redirect(f"{site.elsewhere}/page")}
    url = {
        "directly": f"{site.elsewhere}/page",
        "by a redirect": f"{site.origin}/hop",
        "behind a user name": f"{site.elsewhere}/page".replace("//", "//127.0.0.1@"),
    }[way]
    model.script(call("fetch", url=url))
    assert "localhost" in session.ask(answer=decision).questions[0]["summary"]
    assert ("/page" in dict(site.gets)) == (decision == "allow")


def test_a_redirect_within_an_allowed_host_passes(site, use):
    site.pages = {"/page": page("the text"), "/hop": redirect("/page")}
    assert "the text" in use(site.fetch("/hop"))["output"]
