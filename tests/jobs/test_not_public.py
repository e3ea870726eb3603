from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from jobs.models import Decision, Job, State
from repair.actions.abandon import abandon
from repair.actions.hide import restore
from repair.actions.pick_up import pick_up
from repair.actions.repair import repair
from repair.actions.review import review
from repair.actions.set_contract import set_contract
from repair.presenters.status import status_of
from tests.support.pages import form_data
from tests.support.scenario import AS_GIVEN, article

WHY = {"reason": "Because."}
HELD_BACK = [
    *({"status": word} for word in ("draft", "Private", "archived", "In review", "scheduled")),
    *({"post_status": word} for word in ("pending", "trash", "auto-draft", "inherit")),
    *({"Published": word} for word in ("-1", "'-1", "0", "FALSE", "no", "draft", "FALSCH")),
    *({"visibility": word} for word in ("members", "paid", "Password protected")),
    {"Status": "active", "Published": "false"},
    {"is_draft": "yes"},
    {"post_password": "swordfish"},
    {"expiryDate": "2020-01-01"},
    *({"Status": word} for word in ("Ready for review", "Draft (v2)", "Entwurf", "#N/A")),
    *({"Published": word} for word in ("Not yet", "☐")),
    *({"date": day} for day in ("2099-01-05 10:00 EST", "June 2099", "4102444800", "TBC")),
    {"Expires": "Jan 2020"},
    {"visibility": "status:-free"},
    {"Status": "active", "Published on online store": "FALSE"},
    {"Visibility in catalog": "hidden"},
]
PUBLIC = [
    *({"status": word} for word in ("publish", "Active", "in stock", "")),
    *({"published": word} for word in ("1", "TRUE", "2020-01-01", "")),
    {"status": "future", "post_date": "2020-01-01 10:00:00"},
    {"draft": "false", "password": "", "visibility": "visible", "state": "Ohio"},
    {"expiry_date": "2099-01-01"},
    {"status": "Reviewed", "date": "Spring 2019", "expires": "never"},
    {"post_date_gmt": "0000-00-00 00:00:00"},
]


@pytest.fixture(autouse=True)
def as_given(scenario):
    scenario.apply(**AS_GIVEN)


def in_days(days):
    return str((timezone.now() + timedelta(days=days)).date())


def test_each_spelling_of_not_public_is_counted_and_none_of_public(scenario):
    for marks in HELD_BACK:
        report = scenario.add(article(1, **marks))
        assert (report.skipped, report.not_public) == (1, 1), marks
        assert "it is not public" in report.notes[0]
        assert "swordfish" not in report.notes[0]
    for number, marks in enumerate(PUBLIC):
        assert scenario.run(article(number, **marks)).page.is_live, marks


def test_files_are_held_back_by_their_folder_their_flags_and_their_section(scenario):
    def page(front=""):
        return f"---\ntitle: A\n{front}\n---\nText."

    report = scenario.add_files(
        {
            "_drafts/a.md": page(),
            "b.md": page("published: false"),
            "c.md": page("_build: {render: never}"),
            "soon/_index.md": page("cascade: {draft: true}"),
            "soon/d.md": page(),
            "soon/e.md": page("draft: false"),
        }
    )
    scenario.run()

    assert (report.not_public, scenario.sitemap()) == (5, ["/soon/e/"])


@pytest.mark.parametrize(
    "pipeline",
    [
        {"templates": {"body": "It is {{ status }} on {{ date }}."}},
        {"fields": {"status": {"label": "Order status"}, "date": {"type": "date"}}},
        {"source": {"data": ["status", "date"]}},
    ],
)
def test_a_column_that_the_pipeline_uses_is_data(scenario, pipeline):
    scenario.apply(**AS_GIVEN | pipeline)

    assert scenario.run(article(1, status="pending", date="2099-05-01")).page.is_live


def test_a_pipeline_can_keep_a_column_that_it_uses_as_a_mark(scenario):
    by_year = {"path": "/{{ date | slice: 0, 4 }}/{{ id }}/"}
    scenario.apply(**AS_GIVEN | {"templates": by_year, "source": {"marks": ["date"]}})

    assert scenario.run(article(1, date="2099-05-01")).is_scheduled


@pytest.mark.parametrize("name", ["date", "publishDate", "published_at", "post_date"])
def test_a_future_date_waits_as_scheduled_and_then_goes_live(scenario, name):
    report = scenario.add(article(1, **{"date": "2020-01-01", name: in_days(3)}))
    scenario.run()
    assert (report.scheduled, status_of(scenario.job(1)).words) == (1, "Scheduled")
    assert scenario.sitemap() == []

    with time_machine.travel(timedelta(days=4)):
        scenario.run()
    assert scenario.sitemap() == ["/article-1/"]


def test_the_date_in_a_files_name_waits_too(scenario):
    scenario.add_files({"2099-05-01-hoe.md": "# Hoe\n\nText."})
    scenario.run()

    assert Job.objects.get().is_scheduled


def test_a_date_of_expiry_with_two_readings_is_put_before_a_person(scenario):
    assert scenario.run(article(1, expires="03/04/2099")).code == "ambiguous_value"


def test_a_live_page_that_turns_into_a_draft_is_withdrawn_by_a_person(scenario, editor, as_):
    scenario.run(article(1))
    report = scenario.add(article(1, body="Unfinished.", status="draft"))
    scenario.run()
    job, client = scenario.job(1), as_(editor)
    assert (report.updated, report.not_public, job.code) == (1, 1, "not_public")
    assert job.failure.message.startswith("The page is still live")
    assert "Text 1." in scenario.html("/article-1/")

    address = job.get_absolute_url()
    client.post(address, form_data(client.get(address), "#repair") | WHY | {"do": "withdraw"})
    scenario.run()
    assert (scenario.job(1).state, scenario.sitemap()) == (State.COMPLETED, [])

    restore(editor, job, **WHY)
    scenario.run()
    assert scenario.job(1).code == "not_public"
    assert not (scenario.folder / "article-1" / "index.html").exists()


def test_abandoning_the_mark_lets_no_later_draft_through(scenario, editor):
    scenario.run(article(1))
    abandon(editor, scenario.run(article(1, status="draft")), reason="It stays up.")
    job = scenario.run(article(1, status="draft", body="Unfinished."))

    assert (job.code, "Unfinished" in scenario.html("/article-1/")) == ("not_public", False)


@pytest.mark.parametrize(("status", "code"), [("publish", ""), ("private", "not_public")])
def test_an_editor_can_correct_the_mark(scenario, editor, status, code):
    scenario.run(article(1))
    repair(editor, scenario.run(article(1, status="draft")), values={"status": status}, **WHY)
    scenario.run()

    assert scenario.job(1).code == code


@pytest.mark.parametrize("approved", [False, True])
def test_a_page_on_its_way_stops_when_its_source_holds_it_back(scenario, reviewer, approved):
    scenario.apply(**AS_GIVEN, gates=["approval"])
    job = scenario.run(article(1))
    if approved:
        review(reviewer, job, Decision.APPROVE)

    assert scenario.run(article(1, status="private")).code == "not_public"
    scenario.add(article(1, status="publish"))
    assert scenario.approve_everything(1, reviewer).page.is_live


@pytest.mark.parametrize("order", [1, -1])
def test_a_draft_beside_its_published_row_changes_nothing(scenario, order):
    rows = [article(1, status="publish"), article(1, status="draft", body="Next.")][::order]
    reports = [scenario.add(*rows), scenario.run() or scenario.add(*rows)]

    assert [(r.rows, r.created + r.unchanged, r.skipped) for r in reports] == [(2, 1, 1)] * 2
    assert Job.objects.get().state == State.COMPLETED


def test_a_live_page_whose_date_moves_ahead_waits_for_a_persons_word(scenario, lead):
    scenario.run(article(1))
    job = scenario.run(article(1, date=in_days(3), body="Embargoed."))
    assert job.code == "not_public"

    set_contract(lead, job, {"publish_after": f"{in_days(3)}T00:00Z"}, reason="Keep the old text.")
    repair(lead, job, **WHY)
    scenario.run()
    assert (scenario.job(1).is_scheduled, "Text 1." in scenario.html("/article-1/")) == (True, True)


def test_a_page_that_expires_while_live_gets_one_job(scenario, editor):
    scenario.run(article(1, expirydate=in_days(3)))

    with time_machine.travel(timedelta(days=4)):
        scenario.run()
        assert "is still live" in scenario.job(1).failure.message
        abandon(editor, scenario.job(1), reason="The offer goes on.")
        scenario.run()
    assert Job.objects.count() == 2


def test_a_corrected_mark_does_not_answer_a_later_one(scenario, editor):
    scenario.run(article(1, status="publish"))
    repair(editor, scenario.run(article(1, status="draft")), values={"status": "publish"}, **WHY)
    assert scenario.run(article(1, status="draft")).state == State.COMPLETED

    job = scenario.run(article(1, status="private", body="Secret."))
    assert (job.code, "Secret." in scenario.html("/article-1/")) == ("not_public", False)

    repair(editor, job, resets=["status"], rerun=None, **WHY)
    repair(editor, scenario.job(1), values={"status": "publish"}, **WHY)
    scenario.run()
    assert "Secret." in scenario.html("/article-1/")


def test_a_drafts_text_is_not_picked_up_without_its_mark(scenario, editor):
    scenario.run(article(1, status="publish"))
    dropped = abandon(editor, scenario.run(article(1, status="draft", body="Secret.")), **WHY)
    repair(editor, pick_up(editor, dropped, fields=["body"], **WHY), **WHY)
    scenario.run()

    assert (scenario.job(1).code, "Secret." in scenario.html("/article-1/")) == (
        "not_public",
        False,
    )


@pytest.mark.parametrize(
    "mark", ["<!--members-only-->", "<!--kg-gated-block:begin nonMember:false memberSegment:x -->"]
)
def test_a_text_for_members_stops_unless_the_mark_is_an_example(scenario, mark):
    scenario.run(
        article(1, body=f"<p>Free</p>{mark}<p>Paid</p>"), article(2, body=f"Type `{mark}`.")
    )

    assert (scenario.job(1).code, scenario.job(2).state) == ("not_public", State.COMPLETED)


def test_marks_are_handed_down_as_hugo_and_jekyll_do(scenario):
    def file(name, matter=""):
        return f"---\ntitle: {name}\n{matter}\n---\nText of {name}."

    matters = {
        "never/_index.md": "cascade: {build: {render: never}}",
        "later/_index.md": "cascade: {publishDate: 2099-01-01}",
        "bundle/index.md": "headless: true",
    }
    names = [*matters, "never/a.md", "later/b.md", "bundle/part.md", "_posts/_c.md", "open.md"]
    scenario.add_files({name: file(name, matters.get(name, "")) for name in names})
    scenario.run()

    assert scenario.sitemap() == ["/open/"]
    assert scenario.job("later/b.md").is_scheduled


def test_what_exports_spell_in_their_own_way_reaches_readers_as_it_was_meant(scenario):
    woo = {"Visibility in catalog": "visible", "body": r"<p>One</p>\n<p>Two</p>"}
    scenario.run(article(1, permalink="https://old.example/?p=16", slug="plain", **woo))
    scenario.run(article(2, body='<p><a href="__GHOST_URL__/plain/">There</a></p>'))

    assert "<p>One</p>\n<p>Two</p>" in scenario.html("/plain/")
    assert '<a href="/plain/">' in scenario.html("/article-2/")
