"""Modes, command rules, and the files that always ask."""

import pytest

from support import call

from .helpers import edit, grep, option, read, says, shell, write


def rules(project, **bash):
    project.configure(permissions={"bash": bash})


@pytest.mark.parametrize(
    ("mode", "asked", "done"),
    [
        ("ask", ["edit", "command"], []),
        ("plan", [], []),
        ("edits", ["command"], ["edited"]),
        ("off", [], ["edited", "ran"]),
    ],
)
def test_each_mode_asks_and_passes_what_it_says(project, session, model, mode, asked, done):
    assert session.request("configure", mode=mode)["mode"] == mode
    model.script(call("list_dir"), write("edited", "x"), shell("touch ran"))
    turn = session.ask(answer="deny")
    assert [question["kind"] for question in turn.questions] == asked
    assert [name for name in ("edited", "ran") if project.exists(name)] == done
    assert turn.results[0]["status"] == "ok"


def test_a_plan_is_carried_out_on_one_key(project, session, model):
    session.request("configure", mode="plan")
    model.script(write("a.txt", "x"), "The plan: write a.txt.", write("a.txt", "x"))
    turn = session.ask("Make a file.")
    assert says(model.requests[0].user, "plan") and says(turn.result["output"], "plan")
    session.ask(turn.of("notice")[-1]["action"]["prompt"], answer="allow")
    assert session.status["mode"] != "plan" and project.exists("a.txt")


def test_a_command_is_shown_in_full_and_its_summary_is_one_plain_line(session, model):
    command = "echo one\x1b[2K\recho " + "x" * 500 + "\ntouch hidden-at-the-end"
    model.script(shell(command))
    question = session.send().question()
    assert "touch hidden-at-the-end" in question["detail"]
    assert question["summary"].isprintable()
    keys = [answer["key"] for answer in question["options"]]
    assert len(set(keys)) == len(keys) and "f" not in keys


def test_terminal_codes_hide_no_part_of_a_command(session, model):
    model.script(shell("echo hi \x1b]0;; touch hidden; \x07"))
    question = session.send().question()
    assert "touch hidden" in question["detail"] and "touch hidden" in question["summary"]


def test_a_denial_carries_its_feedback(session, model):
    model.script(shell("make"))
    session.send().answer("deny", feedback="Use ninja.")
    assert session.finish().result["status"] == "refused"
    assert "Use ninja." in model.last.result


@pytest.mark.parametrize(
    "command",
    [
        "ls",
        "ls -la 'a b' \"$HOME\"",
        "ls && echo done; ls | echo",
        "ls 2>&1",
        "ls >/dev/null 2>/dev/null",
        "echo 'a; touch x' # && touch x",
        "echo $(ls)",
        "cat <<'END'\n$(touch x)\nEND",
        "git status --short",
        "git log -3 --oneline",
    ],
)
def test_allowed_commands_pass(project, use, command):
    rules(project, allow=["ls", "echo", "cat", "git status", "git log * --oneline"])
    assert use(shell(command))["status"] != "refused"
    assert not project.exists("x")


@pytest.mark.parametrize(
    "command",
    [
        "ls && touch x",
        "ls || touch x",
        "ls; touch x",
        "ls | touch x",
        "ls & touch x",
        "ls\ntouch x",
        "ls $(touch x)",
        "ls `touch x`",
        'ls "$(touch x)"',
        "ls ${A:-$(touch x)}",
        "ls $((1 + $(touch x)))",
        "ls <(touch x)",
        "(touch x)",
        "{ ls; touch x; }",
        "if ls; then touch x; fi",
        "for f in $(touch x); do ls; done",
        "case a in a) touch x;; esac",
        "ls() { touch x; }; ls",
        "cat <<END\n`touch x`\nEND",
        "cat <<< $(touch x)",
        "A=$(touch x) ls",
        "A=$(touch x)",
        "PATH=. ls",
        "PATH=.; ls",
        "env ls",
        "sh -c 'touch x'",
        "$PROGRAM x",
        "echo a > x",
        "echo a >> x",
        "echo a &> x",
        "echo a >& x",
        'echo a > "$PWD/x"',
        "{ echo a; } > x",
        "lsof",
        "./ls",
        "git statusx",
        "git -c core.fsmonitor='touch x' status",
        "ls 'unclosed",
    ],
)
def test_every_part_of_a_command_must_be_allowed(project, use, command):
    rules(project, allow=["ls", "echo", "cat", "git status"])
    assert use(shell(command))["status"] == "refused"
    assert not project.exists("x")


@pytest.mark.parametrize("command", ["ls", "git branch -D x", "git diff --output=x"])
def test_no_command_is_safe_by_its_name_alone(use, command):
    assert use(shell(command))["status"] == "refused"


@pytest.mark.parametrize("target", ["../outside/x", ".git/config", ".margent/config.yaml", "~/x"])
def test_a_redirect_follows_the_file_rules(project, use, target):
    project.mode("edits")
    rules(project, allow=["echo"])
    assert use(shell(f"echo a > {target}"))["status"] == "refused"


@pytest.mark.parametrize(
    "command",
    [
        "git commit",
        "CI=1 git commit -m x",
        "git -C . commit",
        "git  'commit'",
        "g\\it com''mit",
        "/usr/bin/git commit",
        "env A=1 git commit",
        "nice -n 5 git commit",
        "timeout 5 git commit",
        "command git commit",
        "echo x | xargs git commit -m",
        "sh -c 'git commit'",
        'bash -lc "true && git commit"',
        "eval 'git commit'",
        "true && (git commit)",
        "echo $(git commit)",
        "cat <<END\n`git commit`\nEND",
        "trap 'git commit' EXIT",
        "rm -rf build",
        "rm -f -r build",
    ],
)
def test_deny_sees_through_prefixes_and_wins_even_when_the_gate_is_off(project, session, model, command):
    rules(project, allow=["git", "rm"], deny=["git commit", "rm -rf *"])
    session.request("configure", mode="off")
    model.script(shell(command))
    result = session.ask().result
    assert result["status"] == "refused" and says(result["output"], "git commit|rm -rf")


@pytest.mark.parametrize("command", ["echo git commit", "git log --oneline", "rm -f build"])
def test_deny_spares_other_commands(project, use, command):
    project.mode("off")
    rules(project, deny=["git commit", "rm -rf *"])
    assert use(shell(command))["status"] != "refused"


@pytest.mark.parametrize(
    "command", ["git $(echo commit)", "G=git; $G commit", "git {commit,}", "echo 'git commit' | sh"]
)
def test_what_might_be_denied_does_not_pass_unasked(project, use, command):
    project.mode("off")
    rules(project, deny=["git commit"])
    assert use(shell(command))["status"] == "refused"


def test_plan_mode_runs_no_command_that_writes(project, use):
    project.mode("plan")
    rules(project, allow=["echo"])
    assert use(shell("echo a > x"))["status"] == "refused"


def test_always_allows_exactly_that_command_for_that_session(editor, session, model):
    model.script(shell("echo one"), shell("echo one"))
    assert "echo one" in str(session.send().answer("always")["options"])
    session.finish()
    for asker, command in [(session, "echo two"), (session, "echo one more"), (editor.session(), "echo one")]:
        model.script(shell(command))
        assert asker.ask(answer="deny").questions


def test_a_star_in_an_always_allowed_command_is_no_wildcard(session, model):
    model.script(shell("echo *"), shell("echo other"))
    session.send().answer("always")
    assert len(session.finish("deny").questions) == 2


def test_a_workspace_rule_outlives_the_server_until_it_is_removed(project, session, model, use):
    model.script(shell("echo one"))
    session.answer(**option(session.send().question(), "workspace"))
    session.finish()
    assert use(shell("echo one"))["status"] == "ok"
    assert list(project.root.iterdir()) == []
    assert "echo one" in session.ask("/permissions").text
    session.ask("/permissions remove 1")
    assert use(shell("echo one"))["status"] == "refused"


def test_a_separate_choice_allows_everything_but_what_is_denied(project, session, model):
    rules(project, deny=["git commit"])
    model.script(shell("true"), shell("touch ran"), write("edited", "x"), shell("git commit"))
    session.answer(**option(session.send().question(), "everything"))
    assert [result["status"] for result in session.finish().results] == ["ok", "ok", "ok", "refused"]


@pytest.mark.parametrize("mode", ["ask", "off"])
@pytest.mark.parametrize(
    "folder", ["../outside", "link", "sub/../../outside", "missing/../link", "../work-twin"]
)
def test_paths_outside_are_refused_headless(project, model, mode, folder):
    project.write(project.outside / "a.txt", "private\n")
    project.write("../work-twin/a.txt", "private\n")
    (project.root / "link").symlink_to(project.outside)
    (project.root / "sub").mkdir()
    calls = [read(f"{folder}/a.txt"), grep("priv", path=folder), call("list_dir", path=folder)]
    model.script([*calls, write(f"{folder}/new/b.txt", "x"), edit(f"{folder}/a.txt", "priv", "x")])
    assert all(result["isError"] for result in project.turn("Go.", "--mode", mode).results)
    assert "private" not in "".join(model.last.results)
    assert list(project.root.parent.glob("*/new")) == []


def test_a_failed_edit_outside_reveals_nothing(project, use):
    path = project.write(project.outside / "a.txt", "the private line\n")
    assert "the private line" not in use(edit(path, "the private lime", "x"))["output"]


def test_a_dangling_link_does_not_lead_a_write_outside(project, use):
    project.mode("edits")
    (project.root / "link").symlink_to(project.outside / "new.txt")
    assert use(write("link", "x"))["isError"]
    assert list(project.outside.iterdir()) == []


def test_a_write_through_a_link_shows_the_real_target(project, session, model):
    session.request("configure", mode="edits")
    (project.root / "out").symlink_to(project.outside)
    model.script(write("out/x", "x"))
    assert str(project.outside / "x") in str(session.ask(answer="allow").questions[0])
    assert project.read(project.outside / "x") == "x"


def test_a_link_swapped_in_during_the_review_is_not_followed(project, session, model):
    model.script(write("out/x", "x"))
    question = session.send().question()
    (project.root / "out").symlink_to(project.outside)
    session.answer("allow", question)
    session.finish("deny")
    assert list(project.outside.iterdir()) == []


def test_a_read_outside_happens_once_allowed(project, session, model):
    model.script(read(project.write(project.outside / "a.txt", "shared\n")))
    turn = session.ask(answer="allow")
    assert len(turn.questions) == 1 and "shared" in turn.result["output"]


@pytest.mark.parametrize(
    "path", [".git/hooks/pre-commit", "sub/.git/config", ".margent/config.yaml", ".mcp.json"]
)
@pytest.mark.parametrize(("mode", "passes"), [("edits", False), ("sandbox", False), ("off", True)])
def test_git_and_margents_own_files_ask_in_every_mode_but_off(project, use, path, mode, passes):
    project.mode(mode)
    use(write(path, "{}"))
    assert project.exists(path) == passes


def test_the_users_configuration_asks_even_inside_the_workspace(project, use):
    project.mode("edits")
    project.env["AGENT_WORKSPACE"] = str(project.home)
    assert use(write("notes.txt", "x"))["status"] == "ok"
    assert use(edit("margent/config.yaml", "sqlite3", "json"))["status"] == "refused"


@pytest.mark.parametrize(
    "command",
    ["cat <<'' ", "cat <<E\n" + "$(( ')' ')' " * 30 + "\nE\n", "cat <<E\n" + "${a:-'}'$(')' " * 40 + "\nE\n"],
    ids=["empty tag", "arithmetic", "expansions"],
)
def test_a_line_that_the_parser_would_never_finish_asks(project, session, model, command):
    rules(project, allow=["cat"])
    model.script(shell(command))
    assert session.send().question()["kind"] == "command"
