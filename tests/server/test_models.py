"""Choosing a model, reaching it, and what it costs. Only scripted servers are ever contacted."""

import base64
import ssl
import subprocess

import pytest

from support import Model, Raw, RpcError, http_error, think, usage

from .helpers import PNG_BASE64, entry, every_wire, read, says, stored_files

PRESETS = "anthropic openai deepseek kimi glm qwen gemini openrouter ollama llamacpp"
VENDOR_KEY = "sk-vendor-0123456789abcdef"


def test_every_preset_has_an_address_and_each_vendor_a_key_variable(editor):
    presets = {preset["name"]: preset for preset in editor.request("agent/info")["presets"]}
    for name in PRESETS.split():
        local = name in ("ollama", "llamacpp")
        assert presets[name]["baseUrl"].startswith("http://" if local else "https://")
        assert local or presets[name]["keyVariable"].endswith("_API_KEY")


@pytest.mark.parametrize("variable", ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY"])
def test_a_vendors_key_variable_is_enough_to_have_a_model(project, variable):
    project.configure(models=[])
    assert project.margent("config", "--has-model").code == 1
    project.env[variable] = VENDOR_KEY
    assert project.margent("config", "--has-model").code == 0


@pytest.mark.parametrize("vendor", ["anthropic", "openai", "deepseek"])
def test_a_vendors_key_never_goes_to_another_address(project, model, vendor):
    del project.env["AGENT_API_KEY"]
    project.env |= {"AGENT_PROVIDER": vendor, f"{vendor.upper()}_API_KEY": VENDOR_KEY}
    project.run()
    assert VENDOR_KEY not in str(model.last.headers)


def test_one_models_key_never_goes_to_another_model(project, model, other):
    project.configure(models=[entry(other, "second", api_key=None)])
    project.env |= {"AGENT_PROVIDER": "openai", "AGENT_BASE_URL": model.url, "AGENT_MODEL": "first"}
    project.env["AGENT_API_KEY"] = VENDOR_KEY
    project.run("Go.", "--model", "second")
    assert VENDOR_KEY not in str(other.last.headers)


@every_wire
def test_a_key_does_not_follow_a_redirect(project, model, other):
    model.fallback = lambda request: Raw("", 307, {"Location": other.origin + request.path})
    project.run(code=None)
    assert not any(project.env["AGENT_API_KEY"] in str(request.headers) for request in other.requests)


def test_a_key_comes_from_a_command_once_and_is_masked(project, model):
    command = f"echo ran >> {project.outside}/count; echo {VENDOR_KEY[:8]}''{VENDOR_KEY[8:]}"
    project.configure(models=[entry(model, api_key=None, api_key_command=command)])
    project.write("a.txt", VENDOR_KEY)
    model.script(read("a.txt"))
    project.run()
    assert model.last.headers["Authorization"] == f"Bearer {VENDOR_KEY}"
    assert project.read(project.outside / "count") == "ran\n"
    assert VENDOR_KEY not in model.last.text
    assert not any(VENDOR_KEY.encode() in path.read_bytes() for path in stored_files(project))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"api_key_env": "MY_TOKEN"}, "MY_TOKEN"),
        ({"api_key_command": "echo vault is locked >&2; false"}, "locked"),
    ],
    ids=["variable", "command"],
)
def test_a_missing_key_says_what_is_missing(project, model, settings, cause):
    project.configure(models=[entry(model, api_key=None, **settings)])
    assert cause in project.run(code=2).stderr
    assert not model.requests


@every_wire
def test_the_model_id_headers_and_body_fields_are_configurable(project, model, wire):
    settings = {"model": "new-9", "headers": {"x-team": "blue"}, "body": {"top_k": 3}, "wire": wire}
    project.configure(models=[entry(model, provider="deepseek", **settings)])
    project.run()
    assert (model.last.wire, model.last.json["model"], model.last.json["top_k"]) == (wire, "new-9", 3)
    assert model.last.headers["x-team"] == "blue"
    assert not {"temperature", "top_p", "tool_choice"} & model.last.json.keys()


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/"])
@pytest.mark.parametrize("wire", ["anthropic"])
def test_anthropics_address_works_with_or_without_v1(project, model, ending):
    project.env["AGENT_BASE_URL"] = model.origin + ending
    project.run()
    assert model.last.path == "/v1/messages"


def test_the_usual_proxy_variables_are_obeyed(project, model, other):
    project.env["HTTP_PROXY"] = other.origin
    project.run()
    assert other.last.path.startswith(model.url) and not model.requests
    project.env["NO_PROXY"] = "127.0.0.1"
    project.run()
    assert len(model.requests) == len(other.requests) == 1


def test_a_private_certificate_authority_is_trusted_only_when_named(project):
    def certify(name, *options):
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
        subprocess.run(["openssl", "req", "-x509", *key, *files, *options], cwd=project.outside, check=True)

    certify("ca")
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    certify("leaf", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(project.outside / "leaf.pem", project.outside / "leaf.key")
    with Model(tls) as secure:
        project.env["AGENT_BASE_URL"] = secure.url
        assert says(project.run(code=1).stderr, "certificate")
        project.env["SSL_CERT_FILE"] = str(project.outside / "ca.pem")
        assert project.turn().text == "Done."


def test_plain_http_needs_no_certificates(project):
    project.env |= {"SSL_CERT_FILE": str(project.outside / "none"), "SSL_CERT_DIR": str(project.outside)}
    assert project.turn().text == "Done."


@every_wire
def test_the_list_has_the_configured_models_then_the_providers(project, model, wire):
    project.configure(models=[entry(model, "one", wire), entry(model, "two", wire)])
    session = project.editor().session()
    listed = session.request("listModels")["models"]
    assert [item["name"].rpartition("/")[2] for item in listed] == ["one", "two", "scripted", "scripted-mini"]
    assert [item["current"] for item in listed] == [True, False, False, False]
    session.request("configure", model=listed[-1]["name"])
    session.ask()
    assert (model.last.wire, model.last.json["model"]) == (wire, "scripted-mini")
    turn = session.ask("/model", answer="deny")
    assert "scripted-mini" in turn.text + str(turn.questions)


def test_the_configured_models_are_listed_when_the_provider_fails(session, model):
    model.pages["/v1/models"] = http_error(500, "out of order")
    listing = session.request("listModels")
    assert [item["name"] for item in listing["models"]] == ["scripted"]
    assert says(listing["warning"], "out of order|500")


def test_a_chosen_model_stays_with_its_session(project, session, model):
    session.ask()
    assert session.request("configure", model="scripted-mini")["model"] == "scripted-mini"
    session.ask()
    project.run("Again.", "--continue")
    project.run("Afresh.")
    assert [request.json["model"] for request in model.requests[1:]] == [
        "scripted-mini",
        "scripted-mini",
        "scripted",
    ]


@every_wire
def test_effort_is_sent_in_the_wires_own_field_only_when_chosen(session, model, wire):
    def effort(body):
        nested = body.get("reasoning") or body.get("output_config") or {}
        return body.get("reasoning_effort") or nested.get("effort")

    for command in ["/help", "/effort high", "/effort default"]:
        session.ask(command)
        session.ask()
    assert [effort(request.json) for request in model.requests] == [None, "high", None]


@every_wire
def test_reasoning_is_shown_apart_from_the_reply(project, model):
    model.script([think("Let me see."), "Yes."])
    assert project.run().stdout.strip() == "Yes."
    assert project.editor().resume().replay.reasoning == "Let me see."


@every_wire
@pytest.mark.parametrize("way", ["mention", "paste", "read_file"])
def test_an_image_reaches_the_model_and_survives_a_restart(project, session, model, way):
    project.write("shot.png", base64.b64decode(PNG_BASE64))
    if way == "read_file":
        model.script([read("shot.png"), read("missing.txt")])
    attachments = [{"data": PNG_BASE64}] if way == "paste" else []
    session.ask("See @shot.png" if way == "mention" else "See.", attachments=attachments)
    project.run("Again.", "--continue")
    (image,) = model.last.all("image")
    assert PNG_BASE64 in image and "image/png" in image


def test_a_paste_that_is_no_image_is_refused(session):
    with pytest.raises(RpcError, match=r"(?i)image"):
        session.send("See.", attachments=[{"data": base64.b64encode(b"just words").decode()}])


def test_a_model_that_refuses_images_does_not_end_the_session(session, model):
    model.fallback = lambda request: (
        http_error(400, "image input is not supported by this model") if request.all("image") else "Done."
    )
    session.ask("See.", attachments=[{"data": PNG_BASE64}])
    assert session.ask("Never mind the image.").reason == "done"


@every_wire
def test_tokens_cache_hits_and_cost_add_up_and_survive_a_restart(project, model, wire):
    price = {"input": 10, "output": 100, "cache_read": 1}
    project.configure(models=[entry(model, provider=wire, price=price, context_tokens=100_000)])
    model.script([read("a"), usage(10_000, 1000)], ["Done.", usage(20_000, 1000, cached=10_000)])
    project.run()
    status = project.editor().resume().status
    counts = {"inputTokens": 30_000, "outputTokens": 2000, "cacheReadTokens": 10_000, "cacheWriteTokens": 0}
    assert status["usage"] == counts | {"cost": pytest.approx(0.41)}
    assert 20_000 <= status["contextTokens"] <= 21_100 and status["contextWindow"] == 100_000
    assert "$0.41" in status["usageSummary"]


def test_no_cost_is_made_up_for_an_unknown_model(session):
    session.ask()
    assert session.status["usageSummary"] and "$" not in session.status["usageSummary"]


def test_a_server_that_silently_drops_the_prompt_is_pointed_out(project, model):
    project.configure(models=[entry(model, provider="ollama", context_tokens=100_000)])
    model.script(["Done.", usage(2050)])
    assert "OLLAMA_CONTEXT_LENGTH" in project.turn("many words here " * 2500).notices
