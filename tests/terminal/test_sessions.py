"""The terminal and the editors share their sessions."""

from server.helpers import edit


def test_an_editors_session_goes_on_in_the_terminal_and_back(start, project, model):
    model.script("Said in the editor.", "Said in the terminal.")
    editor = project.editor()
    id = editor.session().ask("One.")[0]["sessionId"]
    editor.close()
    chat = start("--session", id)
    chat.see("› One.", "Said in the editor.")
    chat.ask("Two.", until="Said in the terminal.")
    assert model.last.extends(model.requests[0])
    chat.leave()
    replay = project.editor().resume(id).replay
    assert replay.prompts == ["One.", "Two."] and "Said in the terminal." in replay.text


def test_the_menu_switches_between_sessions(start, project, model):
    model.script("About apples.", "About pears.")
    project.run("Apples?")
    project.run("Pears?")
    chat = start("--continue", until="About pears.")
    chat.choose("Sessions", "Apples?")
    chat.idle("About apples.")
    assert "pears" not in chat.text
    chat.ask()
    assert "Apples?" in model.last.user and "Pears?" not in model.last.user
    chat.choose("New session")
    chat.gone("apples")


def test_scrolling_back_loads_earlier_messages(start, project, model):
    model.fallback = lambda request: f"reply {request.number}."
    session = project.editor().session()
    for turn in range(80):
        session.ask(f"prompt {turn}.")
    assert "before" in project.editor().resume().opened, "the session fits in one page"
    chat = start("--continue", until="reply 79.", rows=60)
    seen = set(chat.rows)
    while "› prompt 0." not in seen:
        top = chat.rows[:3]
        chat.press("pgup")
        chat.wait(lambda top=top: chat.rows[:3] != top)
        seen |= set(chat.rows)
    assert seen >= {f"reply {turn}." for turn in range(80)}


def test_undo_takes_the_turn_off_the_screen(start, project, model):
    project.write("a.txt", "one\n")
    model.script(edit("a.txt", "one", "two"))
    chat = start("--mode", "edits")
    chat.ask()
    chat.ask("/undo", until="Took back")
    assert project.read("a.txt") == "one\n" and "Done." not in chat.text


def test_with_no_model_it_opens_and_says_what_to_do(start, project):
    project.configure(models=[])
    chat = start(until="No model is configured")
    chat.send("/model fake")
    chat.see_footer("demo")
