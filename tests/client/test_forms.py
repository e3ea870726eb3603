"""What an editor is shown of a task's arguments and its row, and what the task then gets."""

import json
from datetime import date
from decimal import Decimal

import pytest
from celery import Celery
from django.contrib.auth.models import Group

from jobs import errors
from jobs.accounts.models import User
from jobs.planning.plan import Plan
from mendery_client import Mendery, canvas
from mendery_client.classification import Verdict
from mendery_client.corrections import RecordChanged, Refusal, correct
from mendery_client.runs import Run
from mendery_client.secrets import Seal
from repair.actions.repair import repair
from tests.support.elsewhere import Elsewhere

app = Celery("forms", set_as_current=False)


@app.task(name="blog.enrich", shared=False)
def enrich(post, words: int | None = None, tone="plain", *more, **options):
    pass


class Failed:
    """A failure of `enrich`, as the client would report it."""

    def __init__(self, *args, kwargs=(), at_fault=(), message="No.", **described):
        mendery = Mendery("http://127.0.0.1", "blog", "a token")
        mendery.describe(enrich, **described)
        self.reports = mendery._watcher.reports
        run = Run.from_json(Run(canvas.steps_of([enrich.s(*args, **dict(kwargs))])).as_json())
        verdict = Verdict("task_failed", message, dict.fromkeys(at_fault, message), message)
        self.key, self.failure = self.reports.failure(app, run, verdict)
        self.fields, self.chain = self.failure["fields"], self.failure["chain"]

    def rerun(self, **edits):
        resume = self.reports.read_resume(self.failure["resume"])
        description, arguments = self.reports.arguments(app, resume.run)
        corrected = correct(description, arguments, resume, edits)
        step = arguments.edited((field.path, value) for field, value in corrected)
        return step["args"], step["kwargs"]


def test_nested_values_become_labelled_fields_and_go_back_to_their_places():
    post = {"seoTitle": "A", "seo": {"desc": "B"}, "parts": [{"h": "C"}], "tags": [1, 2], "x": {}}
    failed = Failed(post, labels={"seo.desc": "Search description"})

    assert failed.chain["labels"] == {
        "post_seotitle": "Post › Seo title",
        "post_seo_desc": "Search description",
        "post_parts_1_h": "Post › Parts › 1 › H",
        "post_tags": "Post › Tags",
        "post_x": "Post › X",
        "words": "Words",
        "tone": "Tone",
    }
    assert failed.chain["read_only"] == ["post_x"]
    assert failed.rerun() == ([post], {})
    assert failed.rerun(post_parts_1_h="D", post_tags=["3"], words="800") == (
        [post | {"parts": [{"h": "D"}], "tags": [3]}],
        {"words": 800},
    )


@pytest.mark.parametrize(
    ("value", "typed", "meant"),
    [
        ("007", "008", "008"),
        ("text", "", ""),
        (5, "", None),
        (5, 5.5, 5.5),
        (1.5, 2, 2.0),
        (True, False, False),
        (None, "12", "12"),
        (2**70, str(2**70 + 1), 2**70 + 1),
        (Decimal("1.10"), "2.20", Decimal("2.20")),
        (date(2027, 1, 31), "2027-02-01", date(2027, 2, 1)),
        (["a"], "", []),
    ],
)
def test_an_edit_keeps_the_type_of_its_value(value, typed, meant):
    [got], _ = Failed(value).rerun(post=typed)

    assert (got, type(got)) == (meant, type(meant))


def test_an_edit_that_is_not_of_its_type_is_refused_beside_its_field():
    with pytest.raises(Refusal) as refusal:
        Failed({"fee": "x"}, types={"fee": Decimal}).rerun(post_fee="NaN", words="many")

    at_fault = {"post_fee": "It must be a number.", "words": "It must be a whole number."}
    assert refusal.value.verdict.at_fault == at_fault


@pytest.mark.parametrize(
    ("said", "name", "given"),
    [
        ("title", "post_title", {"seo": {"desc": ""}, "title": "x"}),
        ("desc", "post_seo_desc", {"seo": {"desc": "x"}}),
        ("seo.image", "post_seo_image", {"seo": {"desc": "", "image": "x"}}),
    ],
)
def test_a_field_at_fault_is_found_or_offered_if_it_is_missing(said, name, given):
    failed = Failed({"seo": {"desc": ""}}, at_fault=[said])

    assert (failed.failure["at_fault"], failed.rerun(**{name: "x"})) == ([name], ([given], {}))


def test_secrets_stay_with_the_team_and_come_back_for_the_task():
    post = {"apiKey": "k-1111", "auth": {"user": "u-2222"}, "feed": "https://a:p-3333@b.example"}
    post |= {"fee": 44445, "max_tokens": 9, "author": "Desk", "page_token": "next"}
    post["tell"] = "https://hooks.slack.com/services/k-1111"
    post["rows"] = [{"password": "p-5555"}] * 31
    message = "k-1111 and https://a:p-3333@b.example, at https://c.example/?api_key=k-6666"
    failed = Failed(post, message=message, hidden=["fee"], shown=["page_token"])

    sent = json.dumps([failed.key, failed.failure])
    assert [
        s for s in ("k-1111", "u-2222", "p-3333", "44445", "p-5555", "k-6666") if s in sent
    ] == []
    assert list(failed.fields)[:3] == ["post_max_tokens", "post_author", "post_page_token"]
    assert failed.rerun(tone="warm") == ([post], {"tone": "warm"})
    with pytest.raises(Refusal):
        failed.rerun(post_fee=1)
    assert Seal(["new"]).open(failed.failure["resume"]) is None
    assert "k-1111" in Seal(["new", "a token"]).open(failed.failure["resume"])


@pytest.mark.parametrize(
    ("post", "described", "key", "title"),
    [
        ({"article_id": 12, "title": "Lisbon"}, {}, "Article 12", "Lisbon"),
        ({"slug": "lisbon"}, {}, "Slug lisbon", "Slug lisbon"),
        ("Lisbon", {}, "Enrich: Lisbon, plain", "Enrich: Lisbon, plain"),
        ({"n": 1}, {"key": "Post {post[n]}", "title": lambda a: a["tone"]}, "Post 1", "plain"),
        ({"id": 1}, {"key": "{no_such}"}, "Post 1", "Post 1"),
    ],
)
def test_a_job_has_a_key_and_a_title_that_people_can_read(post, described, key, title):
    failed = Failed(post, **described)

    assert (failed.key, failed.chain["title"]) == (key, title)


@pytest.mark.parametrize(
    "post",
    [
        {"a b": 1, "a_b": 2, "A-B": 3, "": 4, "_": 5, "İ" * 200: 6, "ß/é": 7},
        {"nul": "a\0", "half": "\ud800", "nan": float("nan"), "big": 2**80, "far": 1e300, "\0": 1},
        {"title": "", "lines": ["a\nb", " c"], "mixed": [1, "a", None], "raw": b"\xff"},
        {str(n): "x" * 150_000 for n in range(30)},
        {str(n): n for n in range(5000)},
        json.loads('{"a":' * 40 + "1" + "}" * 40),
        {"when": object()},
    ],
    ids=["names", "unstorable", "lists", "large", "many", "deep", "not JSON"],
)
def test_mendery_takes_and_shows_the_report_whatever_the_arguments(scenario, as_, editor, post):
    failed = Failed(post, message="a\0\ud800" * 2000, link="javascript:alert(1)")
    job = Elsewhere(scenario).report(key=failed.key, failure=failed.failure)

    assert Plan.load(job).task.names == {name: name for name in failed.fields}
    assert as_(editor).get(job.get_absolute_url()).status_code == 200
    if not failed.chain["cannot_rerun"]:
        assert repr(failed.rerun(tone="warm")) == repr(([post], {"tone": "warm"}))


@pytest.fixture
def row(db):
    return User.objects.create(username="desk", email="desk@example.com")


def failed_on(row):
    return Failed(row.pk, record=User._meta.label, fields=["username", "email", "is_active", "id"])


def test_a_rows_fields_are_shown_and_saved(row):
    failed = failed_on(row)
    assert (failed.key, failed.chain["title"]) == (f"User {row.pk}", "desk")
    assert failed.chain["read_only"] == ["id", "post"]

    edits = {"email": "news@example.com", "is_active": False, "tone": "warm"}
    for _ in range(2):  # The second time, the row has the values already.
        assert failed.rerun(**edits) == ([row.pk], {"tone": "warm"})
    row.refresh_from_db()
    assert (row.email, row.is_active) == ("news@example.com", False)


@pytest.mark.parametrize(
    ("edits", "change", "at_fault"),
    [
        ({"email": "no address"}, {}, "email"),
        ({"username": "taken"}, {}, "username"),
        ({"words": "many"}, {}, "words"),
        ({"email": "news@example.com"}, {"email": "theirs@example.com"}, "email"),
        ({"email": "news@example.com"}, {"username": "renamed"}, "username"),
    ],
)
def test_a_refused_correction_saves_nothing(row, edits, change, at_fault):
    User.objects.create(username="taken")
    failed, rows = failed_on(row), User.objects.filter(pk=row.pk)
    rows.update(password="Not a named field", **change)
    before = list(rows.values())

    with pytest.raises(Refusal) as refusal:
        failed.rerun(is_active=False, **edits)
    assert list(refusal.value.verdict.at_fault) == [at_fault]
    assert (isinstance(refusal.value, RecordChanged), list(rows.values())) == (bool(change), before)


def test_a_row_that_is_gone_is_said_to_be(db):
    group = Group.objects.create(name="Desk")
    failed, pk = Failed(group.pk, record=Group, fields=["name"]), group.pk
    group.delete()

    with pytest.raises(Refusal, match=f"Group {pk} has been deleted"):
        failed.rerun(name="News")
    assert list(Failed(pk, record=Group, fields=["name"]).fields) == ["post", "words", "tone"]


def test_every_problem_of_a_correction_is_said_at_once(row):
    with pytest.raises(Refusal) as refusal:
        failed_on(row).rerun(words="many", email="no address")

    assert sorted(refusal.value.verdict.at_fault) == ["email", "words"]


def test_a_fields_choices_are_offered_and_a_relation_is_named(scenario, as_, editor):
    page = scenario.conflict().page
    failed = Failed(page.pk, record="jobs.Page", fields=["visibility", "site"])
    job = Elsewhere(scenario).report(key=failed.key, failure=failed.failure)

    assert failed.chain["help"]["site"] == "The id of its site. At the failure, that was atlas."
    assert '<option value="withdrawn">Withdrawn' in as_(editor).get(job.get_absolute_url()).text
    with pytest.raises(errors.Refusal, match="one of its choices"):
        repair(editor, job, values={"visibility": "Gone"}, reason="Because.")
