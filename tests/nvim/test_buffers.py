"""The server's mirror of buffers, and what it does to them."""

import os
import random

import pytest

from support import call

EDITS = [
    *("x", "dd", "3dd", "dw", "J", "3J", "p", "P", "yyp", ">>", "u", "u", "<C-r>", "ggdG", "dG", "dgg", "~"),
    *("oé中😀<Esc>", "O<Esc>", "Go<Esc>", "i<CR><Esc>", "A tail<Esc>", "I<BS><Esc>", "ccnew<CR>lines<Esc>"),
    *("i<C-v><C-m><Esc>", "<C-v>jId<Esc>", "vjd", ":m0<CR>", ":t$<CR>", ":sort<CR>", ":%s/e/\\r/ge<CR>"),
    *(":silent! g/^$/d<CR>", ":%!cat<CR>", ":set eol!<CR>", ":set ff=dos<CR>", ":set ff=unix<CR>"),
    ":call nvim_buf_set_lines(0, 0, 1, 0, ['a', 'b'])<CR>",
    ":call nvim_buf_set_lines(0, -2, -1, 0, [])<CR>",
    ":call nvim_buf_set_text(0, 0, 0, 0, 0, ['', 'c'])<CR>",
    ":edit!<CR>",
]
REQUEST = """
local chat = require("margent.workspaces").current()
chat.server:request("agent/inputHistory", {}, function() end)
"""
TEXT = """
local text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\\n")
return vim.bo.endofline and vim.fn.wordcount().bytes > 0 and text .. "\\n" or text
"""
MIRROR = 'return require("margent.workspaces").current().questions.open[1].question.change.before'


def edit(old, text, path="a.txt"):
    return call("edit_file", path=path, edits=[{"old": old, "text": text}])


@pytest.fixture
def unasked(project):
    project.mode("off")


@pytest.mark.parametrize("seed", range(4))
def test_the_mirror_equals_the_buffer_after_random_edits(start, project, model, seed):
    rng = random.Random(seed)
    project.write("a.txt", "".join(f"the line {number} é\n" for number in range(12)))
    nvim = start("a.txt", "+set report=999 shortmess+=aF cmdheight=5")
    done = []
    for turn in range(1, 16):
        for _ in range(rng.randint(1, 20)):
            done.append(f"{rng.randint(1, 14)}G{rng.randint(1, 9)}|{rng.choice(EDITS)}")
            nvim.keys(done[-1] + "<Esc>")
            nvim.lua(REQUEST if rng.random() < 0.5 else "")
        nvim.command("set modified")
        model.script(call("read_file", path="a.txt"), call("write_file", path="a.txt", content="other\n"))
        nvim.ask()
        nvim.says("[f] Deny")
        stored = nvim.lua(TEXT).replace("\n", "\r\n" if nvim.eval("&fileformat") == "dos" else "\n")
        assert nvim.lua(MIRROR) == stored.replace("\r\n", "\n"), done
        nvim.command("Margent cancel")
        nvim.finishes("Cancelled.", turn)


@pytest.mark.parametrize("seed", range(2))
def test_random_texts_are_written_into_a_buffer_exactly(start, project, model, unasked, seed):
    rng = random.Random(seed)
    project.write("a.txt", "start\n")
    nvim = start("a.txt")
    for turn in range(1, 31):
        content = "".join(rng.choices(["a", "é😀", "\n", "\n", "same\n"], k=rng.randint(0, 6)))
        model.script(call("read_file", path="a.txt"), call("write_file", path="a.txt", content=content))
        nvim.ask()
        nvim.finishes(times=turn)
        assert project.read("a.txt") == nvim.lua(TEXT)
        assert project.read("a.txt").removesuffix("\n") == content.removesuffix("\n")


def test_renamed_and_unloaded_buffers_leave_the_mirror(start, project, model):
    project.write("a.txt", "disk a\n")
    project.write("b.txt", "disk b\n")
    nvim = start("a.txt")
    nvim.ask()
    nvim.finishes()
    nvim.command("call setline(1, 'typed a') | file c.txt | edit b.txt | call setline(1, 'typed b')")
    nvim.lua(REQUEST)
    nvim.command("new | bunload! b.txt")
    model.script([call("read_file", path=f"{name}.txt") for name in "abc"])
    nvim.ask()
    nvim.finishes(times=2)
    assert [result.split("|")[1].split("\n")[0] for result in model.last.results] == [
        "disk a",
        "disk b",
        "typed a",
    ]


def test_an_edit_is_one_undo_step_that_leaves_cursor_marks_and_folds(start, project, model, unasked):
    before = [f"line {number}" for number in range(1, 21)]
    project.write("a.txt", "\n".join(before) + "\n")
    changes = [{"old": "line 2\n", "text": "two\nmore\n"}, {"old": "line 19", "text": "nineteen"}]
    model.script(call("edit_file", path="a.txt", edits=changes))
    nvim = start("a.txt", "+autocmd LspAttach * let g:attached = 1")
    nvim.keys("2Gmb8Gma12Gzf2j10G3|")
    nvim.ask()
    nvim.finishes()
    assert nvim.eval("""[line('.'), col('.'), line("'a"), line("'b") > 0, foldclosed(14)]""") == [
        11,
        3,
        9,
        1,
        13,
    ]
    assert nvim.eval("[&modified, exists('g:attached')]") == [0, 0]
    nvim.keys("u")
    assert nvim.lines("a.txt") == before


@pytest.mark.parametrize(
    ("before", "after"), [("a\nb", "A\nb"), ("a\nb\n", "A\nb\n"), ("a\r\nb\r\n", "A\r\nb\r\n")]
)
def test_saving_keeps_line_endings(start, project, model, unasked, before, after):
    project.write("a.txt", before)
    model.script(edit("a", "A"))
    nvim = start("a.txt")
    nvim.ask()
    nvim.finishes()
    assert project.read("a.txt") == after
    assert nvim.eval("[&modified, &fixendofline]") == [0, 1]


def test_format_on_save_runs_and_the_model_hears_of_it(start, project, model, unasked):
    path = project.write("a.txt", "one\n")
    model.script(edit("one", "two  =  2"))
    nvim = start("a.txt", r"+autocmd BufWritePre * %s/ \+/ /ge")
    os.utime(path, (1, 1))
    nvim.ask()
    nvim.finishes()
    assert project.read("a.txt") == "two = 2\n"
    assert "two = 2" in model.last.result


def test_a_read_only_buffer_is_not_forced_to_disk(start, project, model, unasked):
    project.write("a.txt", "one\n")
    model.script(edit("one", "two"))
    nvim = start("-R", "a.txt")
    nvim.ask()
    nvim.finishes()
    assert project.read("a.txt") == "one\n"
    assert "read-only" in model.last.result


def test_a_command_reloads_clean_buffers_and_never_prompts(start, project, model, unasked):
    for name in ("clean", "dirty", "gone"):
        project.write(name, "old\n")
    model.script(call("run_command", command="echo newer | tee clean dirty fresh; chmod +x clean; rm gone"))
    nvim = start("+set noautoread", "+edit clean", "+edit gone", "+edit fresh", "+edit dirty")
    nvim.keys("A typed<Esc>")
    nvim.ask()
    nvim.finishes()
    assert [nvim.lines(name) for name in ("clean", "fresh", "dirty")] == [["newer"], ["newer"], ["old typed"]]


def test_an_edit_merged_against_an_older_version_is_merged_again(start, project, model, unasked):
    project.write("a.txt", "one\n2\n3\n4\n5\nsix\n")
    model.script(edit("six", "SIX"))
    nvim = start("a.txt")
    nvim.lua("""
        local edits = require("margent.edits")
        local apply = edits.apply
        edits.apply = function(...)
          if not vim.g.typed then
            vim.g.typed = true
            vim.fn.appendbufline("a.txt", 0, "typed")
          end
          return apply(...)
        end
    """)
    nvim.ask()
    nvim.finishes()
    assert nvim.lines("a.txt") == ["typed", "one", "2", "3", "4", "5", "SIX"]
