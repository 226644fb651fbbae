"""The agent and real language servers: python-lsp-server, with pyflakes and jedi, and Ruff."""

import pytest

from support import Hold, call

SHAPES = "def area(side):\n    return side * side\n"
MAIN = 'from shapes import area\n\nprint("é😀", area(2))\n'
BREAK = [{"old": "side * side", "text": "side * sied"}]
SERVERS = """
vim.g.attached = {}
vim.api.nvim_create_autocmd("LspAttach", { callback = function(event)
  local name = vim.lsp.get_client_by_id(event.data.client_id).name
  vim.g.attached = vim.list_extend(vim.g.attached, { name .. " " .. vim.fs.basename(event.file) })
end })
vim.api.nvim_create_autocmd("DiagnosticChanged", { command = "let g:reported = 1" })
vim.lsp.config("pylsp", { cmd = { "pylsp" }, filetypes = { "python" }, root_dir = vim.fn.getcwd() })
vim.lsp.config("ruff", { cmd = { "ruff", "server" }, filetypes = { "python" }, root_dir = vim.fn.getcwd() })
vim.lsp.enable(... or "pylsp")
"""


@pytest.fixture
def python(start, project):
    """Starts a Neovim on a file, once the server has reported on it."""
    project.write("shapes.py", SHAPES)
    project.write("main.py", MAIN)
    project.configure(diagnostics_wait_ms=20_000)

    def open_file(name, server="pylsp"):
        nvim = start()
        nvim.lua(SERVERS, server)
        nvim.command(f"edit {name}")
        nvim.until(lambda: nvim.eval("exists('g:reported')"), "the first report")
        return nvim

    return open_file


def files(nvim):
    """The file buffers that are loaded or listed."""
    names = nvim.eval("map(filter(getbufinfo(), 'v:val.loaded || v:val.listed'), 'v:val.name')")
    return sorted(name.rsplit("/", 1)[-1] for name in names if name and "://" not in name)


@pytest.mark.parametrize("opened", ["shapes.py", "main.py"])
def test_the_agent_hears_that_it_broke_a_file(python, project, model, opened):
    project.write("shapes.py", "import os\n" + SHAPES)
    model.script(call("edit_file", path="shapes.py", edits=BREAK))
    nvim = python(opened)
    nvim.ask()
    nvim.review()
    nvim.keys("ga")
    nvim.finishes()
    assert "undefined name 'sied'" in model.last.result
    assert "imported but unused" not in model.last.result
    assert files(nvim) == [opened]
    assert nvim.eval("g:attached") == [f"pylsp {opened}"]


@pytest.mark.parametrize("buffer", ["shown", "hidden", "none"])
def test_a_server_that_reports_only_when_asked_is_asked(python, project, model, buffer):
    project.mode("edits")
    model.script(call("edit_file", path="shapes.py", edits=BREAK))
    nvim = python("main.py" if buffer == "none" else "shapes.py", "ruff")
    nvim.command("edit main.py" if buffer == "hidden" else "")
    nvim.ask()
    nvim.finishes()
    assert model.last.result.count("Undefined name `sied`") == 1


def test_the_agent_hears_of_a_new_file_and_of_unsaved_work(python, project, model):
    project.mode("edits")
    model.script(call("write_file", path="new.py", content="print(missing)\n"), call("diagnostics"))
    nvim = python("main.py")
    nvim.keys("Gounsaved<Esc>")
    nvim.until(lambda: nvim.lua("return #vim.diagnostic.get(0)"))
    nvim.ask()
    nvim.finishes()
    assert "undefined name 'missing'" in model.requests[1].result
    assert "undefined name 'unsaved'" in model.last.result


def test_a_file_is_an_ordinary_buffer_once_the_user_opens_it(python, project, model):
    hold = Hold()
    model.script(call("diagnostics", path="shapes.py"), [hold, "Done."])
    nvim = python("main.py")
    nvim.ask()
    hold.wait()
    nvim.command("edit shapes.py")
    assert nvim.eval("bufname()") == "shapes.py"
    hold.release()
    nvim.finishes()
    nvim.keys("Goafterwards<Esc>")
    nvim.until(lambda: "afterwards" in str(nvim.lua("return vim.diagnostic.get(0)")))
    assert nvim.eval("[&buflisted, &filetype]") == [1, "python"]


def test_a_symbol_is_renamed_across_files_through_review(python, project, model):
    model.script(call("navigate", action="rename", path="main.py", line=3, symbol="area", new_name="size"))
    nvim = python("main.py")
    nvim.ask()
    nvim.shows("2 files, 3 hunks left")
    assert (project.read("shapes.py"), nvim.lines("main.py")) == (SHAPES, MAIN.splitlines())
    nvim.review()
    nvim.keys("gA")
    nvim.until(lambda: len(nvim.eval("getqflist()")) == 1)
    nvim.keys("gA")
    nvim.finishes()
    assert project.read("shapes.py") == SHAPES.replace("area", "size")
    assert project.read("main.py") == MAIN.replace("area", "size")
    assert files(nvim) == ["main.py"]


def test_the_agent_finds_its_way(python, model):
    at_call = {"path": "main.py", "line": 3, "symbol": "area"}
    model.script(
        [
            call("navigate", action="definition", **at_call),
            call("navigate", action="references", path="shapes.py", line=1, symbol="area"),
            call("navigate", action="hover", **at_call),
            call("navigate", action="symbols", path="shapes.py"),
            call("navigate", action="symbols", symbol="area"),
        ]
    )
    nvim = python("main.py")
    nvim.ask()
    nvim.finishes()
    definition, references, hover, symbols, workspace = model.last.results
    assert "shapes.py:1" in definition and "main.py:3" in references
    assert "area(side)" in hover and "area" in symbols
    assert "pylsp does not offer workspace/symbol" in workspace


def test_no_server_is_started_for_the_agent(start, project, model):
    project.write("shapes.py", SHAPES)
    model.script(call("navigate", action="hover", path="shapes.py", line=1, symbol="area"))
    nvim = start()
    nvim.lua(SERVERS)
    nvim.ask()
    nvim.finishes()
    assert "No language server is running" in model.last.result
    assert nvim.lua("return #vim.lsp.get_clients({ name = 'pylsp', _uninitialized = true })") == 0


@pytest.mark.parametrize("keys", ["gra", ":Margent fix<CR>"])
def test_a_diagnostic_is_fixed(python, project, model, keys):
    project.write("shapes.py", SHAPES.replace("* side", "* sied"))
    model.script("```\n    return side * side\n```")
    nvim = python("shapes.py")
    nvim.choose("Fix with Margent")
    nvim.keys("2G" + keys)
    nvim.shows("1 left")
    assert "Fix this: undefined name 'sied'" in model.last.user
    nvim.keys("ga")
    nvim.until(lambda: project.read("shapes.py") == SHAPES)
    assert nvim.eval("g:attached") == ["pylsp shapes.py"]
