"""Completing `@` mentions."""

import pytest

from support import wait_for

from .helpers import lines


@pytest.fixture
def items(project, editor):
    for name in ["src/main.rs", "src/util/math.rs", "docs/domain.md", "a folder/é 1.txt", "README.md"]:
        project.write(name, lines(l1=f"inside {name}"))
    return lambda text: editor.request("agent/complete", text=text)["items"]


@pytest.fixture
def complete(editor, items):
    """Each text that the input could become."""

    def complete(text):
        prefix = editor.request("agent/complete", text=text)["prefix"]
        assert text.endswith(prefix)
        return [text.removesuffix(prefix) + item["text"].strip() for item in items(text)]

    return complete


@pytest.mark.parametrize(
    ("typed", "best"),
    [
        ("@main", "@src/main.rs"),
        ("See @sumath", "See @src/util/math.rs"),
        ("one\n@readme", "one\n@README.md"),
        ("@util", "@src/util/"),
        ("@src/main.rs:10-20", "@src/main.rs:10-20"),
        ("@main:10-20", "@src/main.rs:10-20"),
        ("@main:7", "@src/main.rs:7"),
        ("@é", '@"a folder/é 1.txt"'),
        ('@"a folder/é ', '@"a folder/é 1.txt"'),
        ("@dif", "@diff"),
    ],
)
def test_the_best_match_comes_first(complete, typed, best):
    assert complete(typed)[0] == best


@pytest.mark.parametrize("typed", ["mail me@main", "@zzzz", "@main.rs and", "see /und", ""])
def test_other_text_completes_to_nothing(complete, typed):
    assert complete(typed) == []


def test_diagnostics_are_offered_where_the_editor_has_them(project, complete):
    served = project.editor(language=True).request("agent/complete", text="@diag")["items"]
    assert served[0]["text"].strip() == "@diagnostics" and "@diagnostics" not in complete("@diag")


def test_a_folder_lists_what_is_inside(complete):
    assert {"@src/main.rs", "@src/util/"} <= set(complete("@src/"))


def test_open_buffers_come_first_and_once_even_unsaved(editor, items):
    editor.open("docs/domain.md")
    editor.open("draft.md", "never saved")
    found = [(item["text"].strip(), item.get("detail")) for item in items("@")]
    assert set(found[:2]) == {("@docs/domain.md", "open"), ("@draft.md", "open")}
    assert len(found) == len(dict(found))
    assert items("@.md")[0]["detail"] == "open"


def test_ignored_and_secret_files_are_not_offered(project, editor, complete):
    project.write(".ignore", "build/\n")
    for name in ["build/zebra.o", "zebra.pem", ".git/zebra", "node_modules/zebra.js"]:
        project.write(name, "")
    editor.open("zebra.pem")
    assert complete("@zebra") == []


def test_new_and_deleted_files_are_noticed(project, complete):
    assert complete("@main")
    project.write("src/fresh.rs", "")
    (project.root / "src/main.rs").unlink()
    wait_for(lambda: complete("@") and complete("@fresh") == ["@src/fresh.rs"])
    assert "@src/main.rs" not in complete("@main")


def test_a_large_tree_gives_a_short_list_with_the_best_first(project, complete):
    for n in range(300):
        project.write(f"many/m_a_i_n_{n}.rs", "")
    found = complete("@main")
    assert found[0] == "@src/main.rs" and len(found) <= 100


@pytest.mark.parametrize(
    ("typed", "heard"),
    [("@util", "math.rs"), ("@é", "inside a folder"), ("@main:10-12", "line 11"), ("@é:10-12", "line 11")],
)
def test_what_is_completed_attaches(session, model, complete, typed, heard):
    session.ask(complete(typed)[0])
    assert heard in model.last.user and (":" not in typed or "line 20" not in model.last.user)


def test_a_file_named_like_a_built_in_mention_can_be_attached(project, session, model, complete):
    project.write("diff", "a file called diff\n")
    offered = [text for text in complete("@diff") if text != "@diff"]
    session.ask(offered[0])
    assert "a file called diff" in model.last.user
