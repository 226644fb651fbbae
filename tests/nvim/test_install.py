import re
import shutil
import tomllib

import pytest

from support import REPO, binary


@pytest.fixture
def installed(start, project, program):
    """Gives a Neovim that has installed the plugin from a git URL, with these scripts on its PATH."""
    repository = project.outside / "margent"
    for folder in ("lua", "plugin", "doc"):
        shutil.copytree(REPO / folder, repository / folder, ignore=shutil.ignore_patterns("tags"))
    for command in (["init"], ["add", "."], ["commit", "-m", "Plugin"]):
        project.git("-C", repository, *command)

    def install(**scripts):
        for name, script in scripts.items():
            program(name, script)
        nvim = start("+set cmdheight=20", installed=False)
        nvim.lua("vim.pack.add({ ... }, { confirm = false, load = true })", repository.as_uri())
        return nvim

    return install


def test_install_build_and_chat(installed, project):
    # The real build takes minutes, so this cargo reports progress and then links the server under test.
    nvim = installed(
        cargo=f"""
        [ "$*" = "build --release --locked" ] || exit 1
        printf '    Building [==>  ] 50/200: serde\\r' >&2
        while [ ! -e {project.root}/finish ]; do sleep 0.05; done
        mkdir -p target/release && ln -s {binary()} target/release/margent
        """
    )
    nvim.ask("Hello")
    nvim.says("Run :Margent build")
    assert nvim.input == "Hello"
    nvim.command("Margent build")
    nvim.shows("building the server, 25%")
    project.write("finish", "")
    nvim.shows("mode: ask")
    nvim.command("Margent ask")
    nvim.keys("<CR>")
    nvim.says("Done.")
    nvim.command("help margent")
    assert nvim.eval("expand('%:t')") == "margent.txt"


def test_a_failed_build_says_why(installed):
    nvim = installed(cargo="echo 'error: linker cc not found' >&2; exit 101")
    nvim.command("Margent build")
    nvim.until(lambda: "linker cc not found" in nvim.messages())


def test_the_server_is_found_on_the_path(installed):
    nvim = installed(margent=f'exec {binary()} "$@"')
    nvim.ask()
    nvim.says("Done.")


def test_start_up_loads_no_module_and_maps_no_key(nvim):
    assert not [name for name in nvim.lua("return vim.tbl_keys(package.loaded)") if "margent" in name]
    maps = nvim.eval("maplist()->filter({_, m -> get(m, 'rhs', '') =~ 'Margent'})->map({_, m -> m.lhs})")
    assert maps and all(lhs.startswith("<Plug>") for lhs in maps)


def test_a_server_that_cannot_start_says_where_to_look(start, program):
    broken = program("broken", "exit 7")
    nvim = start()
    nvim.use_server(broken)
    nvim.ask("Hello")
    nvim.says("did not start (exit code 7)")
    assert nvim.input == "Hello"


def test_the_plugins_version_is_the_servers(nvim):
    manifest = tomllib.loads((REPO / "Cargo.toml").read_text())
    assert nvim.lua('return require("margent.version")') == manifest["workspace"]["package"]["version"]


@pytest.mark.parametrize("cmd_is_set", [True, False])
def test_a_mismatch_names_the_server_and_what_would_mend_it(installed, project, cmd_is_set):
    nvim = installed(margent=f'exec {binary()} "$@"')
    if cmd_is_set:
        nvim.use_server(str(binary()), "lsp")
    nvim.lua('package.loaded["margent.version"] = "99.0.0"')
    nvim.command("Margent")
    nvim.says("but the plugin is 99.0.0")
    assert str(binary() if cmd_is_set else project.outside / "bin/margent") in nvim.transcript
    assert (":Margent build" in nvim.transcript) != cmd_is_set


@pytest.mark.parametrize("configured", [True, False])
def test_health(start, project, configured):
    if not configured:
        project.configure(models=[])
    nvim = start()
    nvim.command("checkhealth margent")
    report = "\n".join(nvim.lines("health://"))
    assert "OK Version" in report
    assert ("ERROR" in report) != configured, report
    nvim.until(lambda: nvim.servers() == [])


def test_the_help_names_every_subcommand_key_and_highlight(nvim):
    manual = (REPO / "doc/margent.txt").read_text()
    nvim.command("Margent")
    for name in nvim.eval("getcompletion('Margent ', 'cmdline')"):
        assert f"*:Margent-{name}*" in manual
    for action, key in nvim.lua('return require("margent.config").get().keys').items():
        assert re.search(rf"^ +{re.escape(key)} +{action} ", manual, re.MULTILINE), action
    for group in nvim.eval("getcompletion('Margent', 'highlight')"):
        assert group in manual
    assert nvim.eval("getcompletion('Margent mode p', 'cmdline')") == ["plan"]
