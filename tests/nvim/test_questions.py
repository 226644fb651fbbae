import pytest

from support import Hold, call

TOUCH = call("run_command", command="touch made")


def test_a_command_is_allowed_and_its_output_is_live(nvim, project, model):
    command = "echo $((6 * 7)); while [ ! -e stop ]; do sleep 0.05; done"
    model.script(call("run_command", command=command))
    editor = nvim.eval("win_getid()")
    nvim.ask()
    nvim.says(f"\n  {command}\n")
    nvim.answer("y")
    nvim.says("\n  42")
    assert nvim.eval("win_getid()") == editor
    project.write("stop", "")
    nvim.finishes()
    assert "42" in model.last.result


def test_a_command_is_denied_with_feedback(nvim, project, model):
    model.script(TOUCH)
    nvim.ask()
    nvim.answer("fuse make instead<CR>")
    nvim.finishes()
    assert "use make instead" in model.last.result
    assert not project.exists("made")


def test_always_allows_the_same_command_again(nvim, project, model):
    model.script(*[call("run_command", command="mktemp -p .")] * 2)
    nvim.ask()
    nvim.answer("a")
    nvim.finishes()
    assert len(list(project.root.glob("tmp.*"))) == 2


def test_typing_and_stray_keys_answer_nothing(nvim, project, model):
    hold = Hold()
    model.script([hold, TOUCH])
    nvim.command("Margent")
    nvim.keys("iGo<C-s>dra")
    hold.wait()
    hold.release()
    nvim.says("[f] Deny")
    nvim.keys("ft y a n<Tab>y<CR> <Esc>")
    assert nvim.input == "draft y a n\ty\n "
    nvim.keys("<C-w>kyy<Space><CR>")
    nvim.go_to("[y]")
    nvim.keys("w" * 20 + "e" * 20)
    nvim.command("Margent review")
    nvim.says("Press one of these keys")
    nvim.go_to("  touch made")
    nvim.keys("yy")
    assert nvim.eval('@"') == "  touch made\n"
    nvim.command("Margent cancel")
    nvim.finishes("Cancelled.")
    assert "[f] Deny" not in nvim.transcript
    assert not project.exists("made")


def test_a_repeated_key_does_not_answer_the_next_question(nvim, project, model):
    model.script([TOUCH, call("run_command", command="touch other")])
    nvim.ask()
    nvim.says("[f] Deny")
    nvim.go_to("[y]")
    nvim.keys("<CR>y")
    nvim.says("\n  touch other")
    nvim.keys("yy")
    nvim.answer("n")
    nvim.finishes()
    assert project.exists("made") and not project.exists("other")


def test_cancel_stops_a_command(nvim, model):
    model.script(call("run_command", command="echo $((6 * 7)); sleep 600", timeout=600))
    nvim.ask()
    nvim.answer("y")
    nvim.says("\n  42")
    nvim.command("Margent cancel")
    nvim.finishes("Cancelled.")


def test_a_hidden_panel_says_that_it_waits(nvim, project, model):
    hold = Hold()
    model.script([hold, TOUCH])
    nvim.ask()
    hold.wait()
    nvim.command("Margent")
    hold.release()
    nvim.shows(":Margent review to answer")
    assert nvim.eval("winnr('$')") == 1
    nvim.answer("y")
    nvim.finishes()
    assert project.exists("made")


def test_trust_shows_what_it_would_trust(nvim, project):
    project.write(".margent/config.yaml", "permissions: {bash: {allow: [frobnicate]}}\n")
    nvim.ask("/trust")
    nvim.says("frobnicate")
    nvim.answer("y")
    nvim.until(lambda: "[f] Deny" not in nvim.transcript)
    nvim.finishes("rusted")


@pytest.mark.parametrize("how", ["undo", "rewind"])
def test_a_turn_is_taken_back(start, project, model, how):
    project.mode("edits")
    project.write("a.txt", "old\n")
    model.script(call("edit_file", path="a.txt", edits=[{"old": "old", "text": "new"}]))
    nvim = start("a.txt")
    nvim.ask()
    nvim.finishes()
    assert "-old\n  +new" in nvim.transcript
    if how == "undo":
        nvim.command("Margent undo")
    else:
        nvim.ask("/rewind")
        nvim.answer("1")
    nvim.until(lambda: "Done." not in nvim.transcript)
    assert nvim.lines("a.txt") == ["old"]
    assert project.read("a.txt") == "old\n"
