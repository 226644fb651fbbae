"""read_file, list_dir, find_files and grep."""

import os
import re

import pytest

from support import call

from .helpers import grep, lines, read, says


def test_each_line_comes_with_its_number_and_hash(project, use):
    project.write("a.txt", "one\n\n\ttwo|x\n")
    shown = re.findall(r"^(\d+)#[a-z]{2}\|(.*)$", use(read("a.txt"))["output"], re.MULTILINE)
    assert shown == [("1", "one"), ("2", ""), ("3", "\ttwo|x")]


def test_offset_and_limit_pick_a_page(project, use):
    project.write("a.txt", lines(100))
    output = use(read("a.txt", offset=10, limit=3))["output"]
    assert re.findall(r"\|line (\d+)", output) == ["10", "11", "12"]
    assert "100" in output


def test_a_long_file_is_paged_and_says_how_to_go_on(project, use):
    project.write("a.txt", lines(50_000))
    output = use(read("a.txt"))["output"]
    assert len(output) < 150_000 and says(output, "offset") and says(output, "50,?000")


def test_one_huge_line_is_cut_and_says_so(project, use):
    project.write("a.js", "é" * 2_000_000)
    output = use(read("a.js"))["output"]
    assert len(output) < 150_000 and says(output, "more|cut|left out|omitted")


def test_an_empty_file_and_an_offset_past_the_end_are_explained(project, use):
    project.write("empty.txt", "")
    project.write("a.txt", lines(37))
    assert says(use(read("empty.txt"))["output"], "empty")
    assert "37" in use(read("a.txt", offset=500))["output"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("missing.txt", "missing.txt"),
        ("blob.bin", "binary"),
        ("folder", "folder|directory"),
        ("pipe", "regular|device|pipe"),
        ("loop", "loop|link"),
        ("nul\0byte", "nul|path"),
    ],
)
def test_what_is_not_text_is_refused_with_the_reason(project, use, path, cause):
    project.write("blob.bin", b"\x7fELF\x02\x01\x00\x00\x00" + bytes(range(256)))
    (project.root / "folder").mkdir()
    os.mkfifo(project.root / "pipe")
    (project.root / "loop").symlink_to("loop")
    result = use(read(path))
    assert result["isError"] and says(result["output"], cause)


def test_an_absolute_path_in_the_workspace_needs_no_question(project, use):
    assert "one" in use(read(project.write("a b/ü.txt", "one\n")))["output"]


def test_results_come_back_in_the_order_of_the_calls(project, model):
    model.script([read(project.write(f"{n}.txt", f"file {n}\n" * (500 - n * 50))) for n in range(8)])
    project.run()
    assert [re.search(r"file (\d)", result)[1] for result in model.last.results] == list("01234567")


def test_list_dir_tells_folders_from_files(project, use):
    project.write("src/a.rs", "")
    project.write("b.txt", "")
    assert {"src/", "b.txt"} <= set(use(call("list_dir"))["output"].split())
    assert "a.rs" in use(call("list_dir", path="src"))["output"]


@pytest.mark.parametrize(
    "listing", [call("list_dir"), call("find_files", pattern="*.txt")], ids=lambda c: c.name
)
def test_a_long_listing_is_bounded_and_says_so(project, use, listing):
    for n in range(3000):
        project.write(f"{n}.txt", "")
    output = use(listing)["output"]
    assert output.count(".txt") < 2000 and says(output, "more|left out|omitted|first")


@pytest.mark.parametrize("pattern", ["*.rs", "**/*.rs", "src/**/*.rs", "main.rs"])
def test_find_files_takes_the_usual_globs(project, use, pattern):
    project.write("src/deep/main.rs", "")
    project.write("src/deep/main.py", "")
    assert use(call("find_files", pattern=pattern))["output"].split() == ["src/deep/main.rs"]


@pytest.mark.parametrize(
    "search", [grep("needle"), call("find_files", pattern="*.txt")], ids=lambda c: c.name
)
@pytest.mark.parametrize("repository", [True, False], ids=["git", "plain"])
def test_searches_skip_what_is_ignored_but_not_what_is_hidden(project, use, search, repository):
    if repository:
        project.git("init")
    project.write(".gitignore", "built/\n")
    project.write(".ignore", "extra.txt\n")
    for path in [
        "a.txt",
        ".github/b.txt",
        "built/c.txt",
        "extra.txt",
        "x/node_modules/d.txt",
        "x/.git/e.txt",
    ]:
        project.write(path, "needle\n")
    assert set(re.findall(r"[\w./]+\.txt", use(search)["output"])) == {"a.txt", ".github/b.txt"}


def test_grep_gives_path_line_and_text(project, use):
    project.write("src/a.rs", "one\nfn needle_12() {}\n")
    assert says(use(grep(r"needle_\d+"))["output"], r"src/a\.rs.*\b2\b.*fn needle_12\(\) \{\}")


def test_grep_narrows_by_path_and_glob(project, use):
    for path in ["src/a.rs", "src/b.py", "docs/c.rs"]:
        project.write(path, "needle\n")
    assert re.findall(r"\w\.(?:rs|py)", use(grep("needle", path="src", glob="*.rs"))["output"]) == ["a.rs"]
    assert "needle" in use(grep("ne+dle", path="src/b.py"))["output"]


def test_a_glob_does_not_bring_back_what_is_always_skipped(project, use):
    project.write("node_modules/a.js", "needle\n")
    assert "a.js" not in use(grep("needle", glob="**/*"))["output"]


def test_grep_stops_at_200_matches_and_says_so(project, use):
    for n in range(30):
        project.write(f"{n}.txt", "hit!\n" * 30)
    output = use(grep("hit."))["output"]
    assert output.count("hit!") == 200 and says(output, "more|left out|omitted|first")


def test_grep_shows_the_match_in_a_huge_line(project, use):
    project.write("a.js", "x" * 500_000 + "needle" + "y" * 500_000)
    output = use(grep("ne+dle"))["output"]
    assert len(output) < 5000 and "needle" in output


def test_grep_without_a_match_is_no_error(use):
    result = use(grep("needle"))
    assert not result["isError"] and says(result["output"], "no match")


def test_grep_explains_a_bad_pattern_or_path(project, use):
    project.write("a.txt", "foobar\n")
    assert use(grep("(unclosed"))["isError"]
    assert use(grep("foo", path="nowhere"))["isError"]
    assert says(use(grep("foo(?=bar)"))["output"], "foobar|look-?(around|ahead)")


def test_grep_reads_utf16_and_skips_binaries(project, use):
    project.write("wide.txt", "needle\n".encode("utf-16"))
    project.write("blob.bin", b"\x00\x01needle\n")
    output = use(grep("needle"))["output"]
    assert "wide.txt" in output and "blob.bin" not in output


def test_searches_do_not_follow_links_out_of_the_workspace(project, use):
    (project.root / "file").symlink_to(project.write(project.outside / "a.txt", "needle outside\n"))
    (project.root / "folder").symlink_to(project.outside)
    assert "needle outside" not in use(grep("needle"))["output"]
    assert "a.txt" not in use(call("find_files", pattern="*.txt"))["output"]
