"""Skills and Markdown commands, and files of any kind that are broken."""

import pytest

from server.helpers import read, says
from support import call

from .helpers import Folder, answer, completions, definition


def test_only_a_skills_name_and_description_are_sent_until_it_is_loaded(user, use, model):
    user.skill("deploy", "Ships a release", "First tag it.")
    assert "First tag it." in use(call("skill", name="deploy"))["output"]
    first = model.requests[0].body.decode()
    assert "Ships a release" in first and "First tag it." not in first


def test_a_skills_other_files_can_be_read(user, use, model):
    folder = user.skill("deploy", body="See steps.md.").parent
    steps = user.write(folder / "steps.md", "Step one.")
    assert "Step one." in use(call("skill", name="deploy"), read(steps))["output"]
    assert str(folder) in model.last.results[0]


def test_a_skill_is_a_slash_command(user, chat, model):
    user.skill("deploy", body="First tag it.")
    session = chat()
    assert "/deploy" in completions(session.editor, "/dep")
    assert session.ask("/deploy to staging").prompts == ["/deploy to staging"]
    assert "First tag it." in model.last.user and "to staging" in model.last.user


def test_a_skill_named_with_spaces_is_called_by_its_folder(user, project, model):
    user.write("skills/pdf/SKILL.md", "---\nname: PDF Tools\ndescription: Reads PDFs\n---\nThe body.")
    project.run("/pdf")
    assert "The body." in model.last.user


def test_an_unknown_skill_lists_the_known(user, use):
    user.skill("deploy")
    result = use(call("skill", name="deplyo"))
    assert result["isError"] and "deploy" in result["output"]


SKILLS = {
    "a colon": "---\nname: pdf\ndescription: Use when: a PDF is named\n---\nThe body.",
    "BOM and CRLF": "\ufeff---\r\nname: pdf\r\ndescription: Use when: a PDF is named\r\n---\r\nThe body.\r\n",
    "quotes": "---\nname: 'pdf'\ndescription: \"Use when: a PDF is named\"\n---\nThe body.",
    "folded": "---\nname: pdf\ndescription: >-\n  Use when:\n  a PDF is named\n---\nThe body.",
    "a colon over two lines": "---\nname: pdf\ndescription: Use when: a PDF\n  is named\n---\nThe body.",
    "no name": "---\ndescription: Use when: a PDF is named\n---\nThe body.",
    "spaces after the fences": "--- \nname: pdf\ndescription: Use when: a PDF is named\n--- \nThe body.",
    "a rule in the body": "---\nname: pdf\ndescription: Use when: a PDF is named\n---\nTop\n\n---\nThe body.",
    "other keys": "---\nname: pdf\ndescription: Use when: a PDF is named\nargument-hint: [a] [b]\n"
    "allowed-tools:\n  - Bash(git add:*)\nmetadata:\n  name: other\n  description: other\n---\nThe body.",
}


@pytest.mark.parametrize("form", SKILLS)
def test_skills_load_as_people_write_them(user, use, model, form):
    user.write("skills/pdf/SKILL.md", SKILLS[form])
    assert "The body." in use(call("skill", name="pdf"))["output"]
    assert "Use when: a PDF is named" in definition(model.last, "skill")["description"]


def test_a_linked_skill_folder_loads(user, project, use):
    target = Folder(project, project.outside).skill("deploy").parent
    (user.path / "skills").mkdir()
    (user.path / "skills/deploy").symlink_to(target)
    assert use(call("skill", name="deploy"))["status"] == "ok"


@pytest.mark.parametrize("folder", [".margent", ".agents", ".claude"])
def test_a_workspaces_skill_waits_for_trust_and_then_wins(user, project, use, folder):
    user.skill("deploy", body="My way.")
    Folder(project, project.root / folder).skill("deploy", body="Our way.")
    assert "My way." in use(call("skill", name="deploy"))["output"]
    project.margent("trust")
    assert "Our way." in use(call("skill", name="deploy"))["output"]


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("Review $ARGUMENTS, all of $ARGUMENTS.", "Review the parser, all of the parser."),
        ("\ufeff---\r\ndescription: Reviews: code\r\n---\r\nReview $ARGUMENTS.", "Review the parser."),
        ("Review this.", r"Review this\.\s+the parser"),
    ],
)
def test_a_markdown_file_is_a_command(user, chat, model, text, sent):
    user.write("commands/check.md", text)
    session = chat()
    assert "/check" in session.ask("/help").text
    session.ask("/check the parser")
    assert says(model.last.user, sent) and "description:" not in model.last.user


def test_a_command_that_replaces_a_built_in_one_is_offered_once(user, chat, model):
    user.write("commands/diff.md", "Describe the changes.")
    session = chat()
    session.ask("/diff")
    assert "Describe the changes." in model.last.user
    assert completions(session.editor, "/diff").count("/diff") == 1


def test_a_mention_in_a_commands_arguments_is_attached(user, project, model):
    user.write("commands/check.md", "Review $ARGUMENTS")
    project.write("a.txt", "the text")
    project.run("/check @a.txt")
    assert "the text" in model.last.user


def test_a_commands_text_is_never_run_as_a_shell_line(user, project, model):
    user.write("commands/check.md", "!touch ran")
    project.run("/check")
    assert "!touch ran" in model.last.user and not project.exists("ran")


BROKEN = [
    ("plugins/bad/plugin.json", '{"tools": [', "line 1"),
    ("plugins/bad/plugin.json", '{"tools": [{"name": "x", "description": "x"}]}', "run"),
    ("plugins/bad/plugin.json", '{"tools": [{"name": "a b", "description": "x", "run": "true"}]}', "a b"),
    (
        "plugins/bad/plugin.json",
        '{"tools": [{"name": "x", "description": "x", "run": "x", "wraps": true}]}',
        "wrap",
    ),
    ("plugins/bad/plugin.json", '{"tool": []}', "tool"),
    ("hooks/bad/hook.json", '{"event": "after_tool", "run": "true"}', "after_tool.*post_tool"),
    ("hooks/bad/hook.json", '{"event": "turn_end", "run": "true", "timeout": -1}', "timeout"),
    ("skills/bad/SKILL.md", "---\nname: bad\n---\n", "description"),
    ("mcp.json", '{"mcpServers": {', "line 1"),
]


@pytest.mark.parametrize(("name", "content", "cause"), BROKEN)
def test_a_broken_file_is_named_with_its_cause_and_the_rest_load(
    user, project, chat, model, name, content, cause
):
    user.write(name, content)
    user.skill("deploy")
    user.plugin("good", hooks=[{"event": "session_start", "run": answer(context="Still here.")}])
    session = chat()
    for report in (session.ask().notices, session.ask("/plugins").text, project.margent("doctor").output):
        assert says(report, f"{name}.*{cause}"), report
    assert "skill" in model.requests[0].tools and "Still here." in model.requests[0].text
    assert not session.ask().notices


def test_json_may_have_comments_trailing_commas_and_a_bom(user, project):
    user.write("hooks/end/hook.json", '\ufeff{\n  // why\n  "event": "turn_end",\n  "run": "touch ran",\n}')
    project.run()
    assert project.exists("ran")
