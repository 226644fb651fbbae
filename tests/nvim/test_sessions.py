import time

from support import Hold, binary, call, wait_for


def test_a_session_is_resumed_tomorrow(start, project, model):
    project.write("a.txt", "one\n")
    model.script(call("read_file", path="a.txt"), "It says **one**.")
    today = start()
    today.ask("What is in it?")
    today.finishes("It says")
    transcript, (server,) = today.transcript, today.servers()
    today.close()
    wait_for(lambda: not project.exists(f"/proc/{server}/exe"), what="the server to exit")

    tomorrow = start()
    tomorrow.command("Margent resume")
    tomorrow.until(lambda: tomorrow.transcript == transcript)
    tomorrow.ask("And now?")
    tomorrow.finishes()
    assert "What is in it?" in model.last.user


def test_sessions_are_picked_and_started(nvim, model):
    nvim.ask("about apples")
    nvim.finishes()
    nvim.command("Margent new")
    nvim.ask("about pears")
    nvim.until(lambda: "apples" not in nvim.transcript)
    nvim.finishes()
    assert "apples" not in model.last.user
    nvim.choose("apples")
    nvim.command("Margent sessions")
    nvim.says("about apples")
    assert len(nvim.eval("g:offered")) == 2
    nvim.ask("/new")
    nvim.until(lambda: "apples" not in nvim.transcript)
    nvim.ask("/exit")
    nvim.until(lambda: nvim.eval("winnr('$')") == 1)


def test_resuming_nothing_says_so_and_still_chats(nvim):
    nvim.command("Margent resume")
    nvim.says("\n! ")
    nvim.ask()
    nvim.finishes()


def test_earlier_pages_load_at_the_top(start, project, model):
    editor = project.editor()
    session = editor.session()
    for number in range(150):
        session.ask(f"question {number}.")
    editor.close()
    nvim = start()
    nvim.command("Margent resume")
    nvim.shows("question 149.")
    assert "question 0." not in nvim.transcript
    nvim.keys("<C-w>k")
    while "earlier messages" in (before := nvim.transcript):
        nvim.keys("gg")
        nvim.until(lambda: len(nvim.transcript) > len(before))
        nvim.shows(next(line for line in before.splitlines() if line.startswith("❯")))
    asked = [line for line in nvim.transcript.splitlines() if line.startswith("❯")]
    assert asked == [f"❯ question {number}." for number in range(150)]


def test_a_dead_server_restarts_into_the_same_session(start, project, model):
    project.write("a.txt", "disk\n")
    model.script("Noted.", ["Half", Hold()], call("read_file", path="a.txt"))
    nvim = start("a.txt")
    nvim.keys("ccunsaved<Esc>")
    nvim.ask("Remember this")
    nvim.finishes("Noted.")
    nvim.ask()
    nvim.says("Half")
    nvim.signal_server()
    nvim.finishes("was restarted")
    nvim.ask()
    nvim.finishes()
    assert "Remember this" in model.last.user and "unsaved" in model.last.result


def test_restarts_have_a_limit(nvim):
    nvim.command("Margent")
    nvim.shows("mode: ask")
    for _ in range(3):
        dead = nvim.signal_server()
        nvim.until(lambda: nvim.servers() not in ([], [dead]) and "was restarted" in nvim.transcript)  # noqa: B023
    nvim.signal_server()
    nvim.says("keeps stopping")
    time.sleep(0.2)
    assert nvim.servers() == []
    nvim.ask()
    nvim.finishes()


def test_a_slow_server_blocks_nothing(start, project, program):
    slow = program("slow", f'while [ ! -e ready ]; do sleep 0.05; done; exec {binary()} "$@"')
    nvim = start()
    nvim.use_server(slow, "lsp")
    nvim.command("Margent")
    nvim.keys("iearly<C-s>more")
    nvim.shows("Starting the server")
    nvim.says("❯ early")
    project.write("ready", "")
    nvim.finishes()
    assert (nvim.transcript.count("early"), nvim.input) == (1, "more")


def test_cd_never_moves_a_session(start, project, model):
    project.write("a.txt", "first workspace\n")
    project.write(project.outside / "a.txt", "second workspace\n")
    model.script("Hello.", *[call("read_file", path="a.txt"), "Read."] * 2)
    nvim = start()
    nvim.ask()
    nvim.finishes("Hello.")
    nvim.command(f"cd {project.outside}")
    nvim.ask()
    nvim.finishes("Read.")
    assert "first workspace" in model.last.result
    nvim.command("tabnew")
    nvim.ask()
    nvim.shows("Read.")
    assert "second workspace" in model.last.result
    assert len(nvim.servers()) == 2
