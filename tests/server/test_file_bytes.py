"""An edit changes its own bytes and nothing else: endings, encodings, modes and links."""

import os

import pytest

from .helpers import edit, read, says, write

BOM = b"\xef\xbb\xbf"
JAPANESE = "これは日本語の文章です。文字コードを確かめます。\n"


@pytest.fixture(autouse=True)
def edits_pass(project):
    project.mode("edits")


def around(text, codec, bom=b""):
    return (bom + f"{text}old\n".encode(codec), "old", "new", bom + f"{text}new\n".encode(codec))


EDITS = {
    "crlf": (b"a\r\nb\r\n", "a\nb", "A\nb", b"A\r\nb\r\n"),
    "crlf, new lines": (b"a\r\nb\r\n", "a", "x\ny", b"x\r\ny\r\nb\r\n"),
    "crlf from the model": (b"a\r\nb\r\n", "a\r\nb", "A\r\nb", b"A\r\nb\r\n"),
    "mixed endings": (b"a\r\nb\nc\r\nd\n", "c", "C", b"a\r\nb\nC\r\nd\n"),
    "a lone cr": (b"a\rb\nc\n", "c", "C", b"a\rb\nC\n"),
    "no final newline": (b"a\nb", "a", "A", b"A\nb"),
    "no final newline, last line": (b"a\nb", "b", "B", b"a\nB"),
    "unicode separators": ("a\u2028b\x0c\x85\nc\n".encode(), "c", "C", "a\u2028b\x0c\x85\nC\n".encode()),
    "bom": (BOM + b"a\nb\n", "a", "A", BOM + b"A\nb\n"),
    "one stray byte": (b"\xa9 me\nb\n", "b", "B", b"\xa9 me\nB\n"),
    "latin-1": around("Voilà un café très agréable à côté.\n", "latin-1"),
    "shift-jis": around(JAPANESE, "shift_jis"),
    "utf-16le": around("中 😀\r\n", "utf-16-le", b"\xff\xfe"),
    "utf-16be": around("中 😀\n", "utf-16-be", b"\xfe\xff"),
}


@pytest.mark.parametrize("name", EDITS)
def test_bytes_outside_the_edit_stay(project, use, name):
    before, old, new, after = EDITS[name]
    path = project.write("a.txt", before)
    assert use(edit("a.txt", old, new))["status"] == "ok"
    assert path.read_bytes() == after


@pytest.mark.parametrize(
    "before",
    [
        "中文 ✓\n".encode() + b"\xff\x81\nold\n",
        JAPANESE.encode("shift_jis") + b"\x87\x90\nold\n",
        b"\xff\xfe\x00\xd8" + "\nold\n".encode("utf-16-le"),
    ],
    ids=["broken utf-8", "a duplicate code in shift-jis", "a lone surrogate in utf-16"],
)
def test_text_that_may_not_round_trip_is_kept_or_refused(project, use, before):
    path = project.write("a.txt", before)
    edited = before.replace(b"old", b"new").replace(b"o\0l\0d", b"n\0e\0w")
    assert use(edit("a.txt", "old", "new"))["isError"] == (path.read_bytes() == before)
    assert path.read_bytes() in (before, edited)


def test_text_that_the_encoding_lacks_is_refused_before_anyone_is_asked(project, session, model):
    session.request("configure", mode="ask")
    path = project.write("a.txt", before := "café très agréable\nold\n".encode("latin-1"))
    model.script(edit("a.txt", "old", "中"))
    result = session.ask().result
    assert result["isError"] and says(result["output"], "encod|1252")
    assert path.read_bytes() == before


def test_the_model_reads_text_without_bom_or_carriage_returns(project, use):
    project.write("a.txt", "é one\r\n".encode("utf-16"))
    output = use(read("a.txt"))["output"]
    assert "|é one" in output and "\r" not in output and "\ufeff" not in output


def test_an_overwrite_keeps_the_bom_and_the_line_endings(project, use):
    path = project.write("a.txt", BOM + b"a\r\nb\r\n")
    use(read("a.txt"), write("a.txt", "x\ny\n"))
    assert path.read_bytes() == BOM + b"x\r\ny\r\n"


@pytest.mark.parametrize("mode", [0o755, 0o600], ids=oct)
def test_the_mode_stays_and_nothing_is_left_beside_the_file(project, use, mode):
    path = project.write("a.sh", "old\n")
    path.chmod(mode)
    use(edit("a.sh", "old", "new"))
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new\n", mode)
    assert os.listdir(project.root) == ["a.sh"]


def test_a_new_file_gets_the_usual_mode(project, use):
    use(write("new.txt", "x"))
    assert (project.root / "new.txt").stat().st_mode == project.write("mine.txt", "x").stat().st_mode


def test_a_reader_of_the_old_file_never_sees_half_a_write(project, use):
    with project.write("a.txt", "old\n").open() as reader:
        use(edit("a.txt", "old", "new"))
        assert (reader.read(), project.read("a.txt")) == ("old\n", "new\n")


def test_a_symbolic_link_stays_a_link(project, use):
    (project.root / "link").symlink_to(project.write("real/a.txt", "old\n"))
    use(edit("link", "old", "new"))
    assert (project.root / "link").is_symlink() and project.read("real/a.txt") == "new\n"


def test_hard_links_stay_joined(project, use):
    (project.root / "twin").hardlink_to(project.write("a.txt", "old and long\n"))
    use(edit("a.txt", "old and long", "new"))
    assert project.read("twin") == "new\n"
