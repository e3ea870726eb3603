import pytest

from jobs.errors import Refusal
from jobs.models import Job, State
from repair.actions.repair import repair


@pytest.fixture
def load(scenario):
    scenario.apply(templates=None, key=None, required=["title", "body"])

    def load(files):
        for name, content in files.items():
            path = scenario.home / "posts" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        report = scenario.import_path(scenario.home / "posts")
        scenario.run()
        return report

    return load


def post(front_matter="", body="Text."):
    return f"---\ntitle: Title\n{front_matter}\n---\n\n{body}\n"


@pytest.mark.parametrize(
    ("name", "front_matter", "path"),
    [
        ("news/go1.22.md", "", "/news/go1.22/"),
        ("My first post.markdown", "", "/My-first-post/"),
        ("index.md", "", "/"),
        ("news/index.md", "", "/news/"),
        ("news/a.md", "slug: b", "/news/b/"),
        ("news/a/index.md", "slug: b", "/news/b/"),
        ("a.md", "permalink: /about.html", "/about.html"),
        ("a.md", "url: https://old.example/x/y", "/x/y/"),
        ("a.md", "path: one\npermalink: two", "/one/"),
    ],
)
def test_a_files_key_is_its_place_and_its_url_comes_from_there(
    scenario, load, name, front_matter, path
):
    load({name: post(front_matter)})

    assert scenario.job(name).page.path == path


def test_front_matter_stays_as_it_was_typed(scenario, load):
    load({"a.md": post("version: 1.10\nanswer: no\ndate: 2024-4-09 25:61\nempty:\ntags: [a, 007]")})
    fields = scenario.fields("a.md")

    assert [fields[name] for name in ("version", "answer", "date", "empty", "tags")] == [
        *("1.10", "no", "2024-4-09 25:61", ""),
        ["a", "007"],
    ]


def test_the_text_is_never_run_as_a_template(scenario, load):
    load({"a.md": post(body="`{{ title }}`"), "b.md": post(body="One\n\n{{ title }}")})

    assert "<code>{{ title }}</code>" in scenario.html("/a/")
    message = "The template call {{ title }} is left on line 3 of the text."
    assert scenario.job("b.md").failure.message == message


def test_windows_line_ends_and_a_byte_order_mark_change_nothing(scenario, load):
    load({"a.md": post(body="One\nTwo").replace("\n", "\r\n").encode("utf-8-sig")})

    assert (scenario.fields("a.md")["title"], scenario.fields("a.md")["body"]) == (
        "Title",
        "One\nTwo",
    )


BOMB = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"{b}: &{b} [{','.join(['*' + a] * 9)}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("---\ntitle: A: B\n---\nText", "not valid YAML on line 2"),
        ("---\ntitle: A\nText", "never closed"),
        ("---\n- a\n---\nText", "name: value"),
        (post(r'x: "\UFFFFFFFF"'), "not valid YAML"),
        (post(BOMB), "too large"),
        (post("loop: &a [*a]"), "too deeply nested"),
        (b"\x89PNG\r\n\x1a\n\x81\x8d\x8f", "is not text"),
    ],
)
def test_a_file_that_cannot_be_read_becomes_a_repair_job(scenario, load, editor, content, cause):
    assert load({"bad.md": content, "good.md": post()}).created == 2
    job = scenario.job("bad.md")
    assert (job.failure.code, scenario.job("good.md").state) == (
        "unreadable_source",
        State.COMPLETED,
    )
    assert cause in job.failure.message

    repair(editor, job, values={"title": "Mended", "body": "Text"}, reason="Retyped.")
    scenario.run()
    assert scenario.job("bad.md").state == State.COMPLETED


def test_drafts_hidden_files_and_other_files_are_not_published(load):
    files = {"a.md": post("draft: true"), ".git/b.md": post(), "c.png": b"x", "d.md": post()}
    report = load(files)

    assert (report.rows, report.created, report.skipped) == (2, 1, 1)
    assert [job.page.key for job in Job.objects.all()] == ["d.md"]


def test_a_link_out_of_the_folder_is_not_followed(scenario, load):
    (scenario.home / "private.md").write_text(post(body="Private"))
    (scenario.home / "posts").mkdir()
    (scenario.home / "posts/a.md").symlink_to(scenario.home / "private.md")
    load({})

    assert scenario.job("a.md").failure.code == "unreadable_source"
    assert "body" not in scenario.fields("a.md")


def test_a_folder_with_no_markdown_is_refused(load):
    with pytest.raises(Refusal, match="holds no Markdown"):
        load({"a.txt": "x"})
