"""What an abandoned or rejected job had not published is set aside, whatever happens next."""

from io import StringIO

import pytest
from django.core.management import call_command

from jobs.connectors.static import StaticSite
from jobs.errors import Refusal
from jobs.models import Decision, Job, State, WriteIntent
from jobs.sdk import StepError
from repair.actions.abandon import abandon
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.pick_up import pick_up
from repair.actions.repair import repair
from repair.actions.review import review
from repair.actions.revise import revise
from repair.actions.set_contract import set_contract
from repair.actions.take_url import take_url
from repair.exports.as_json import job_detail
from tests.support.batches import counts, previewed, started
from tests.support.pages import form_data, text_of
from tests.support.scenario import AS_GIVEN, article, png, town, with_step

WHY = {"reason": "Because."}
PAGES = {"list": "pages"}
ROW = article(1, title="Apples", body="Good text.", author="Ann", path="/a/")


@pytest.fixture
def live(scenario):
    scenario.apply(**AS_GIVEN)
    return scenario.run(ROW)


def drafted(scenario, actor, key=1, **values):
    job = revise(actor, scenario.job(key), **WHY)
    return repair(actor, job, values=values, rerun=None, **WHY)


def unlist_and_restore(scenario, lead):
    unlist(lead, scenario.job(1), **WHY)
    scenario.run()
    restore(lead, scenario.job(1), **WHY)


def import_another_author(scenario, lead):
    scenario.add(
        (ROW | {"author": "Bo"})
        if scenario.page(1).imported_digest == ""
        else WRONG | {"author": "Bo"}
    )


def rerun_a_finding(scenario, lead):
    scenario.tamper("/a/", "index, follow", "noindex")
    assert scenario.recheck() == {"pages": 1, "opened": 1}
    repair(lead, scenario.job(1), **WHY)


def let_a_finding_close_then_roll_out(scenario, lead):
    scenario.tamper("/a/", "index, follow", "noindex, x")
    scenario.recheck()
    scenario.tamper("/a/", "noindex, x", "index, follow")
    scenario.recheck()
    assert scenario.job(1).state == State.COMPLETED
    assert counts(previewed(lead, "refresh_links", PAGES)) == {"skipped": 1}
    scenario.apply(**AS_GIVEN, language="fr")
    started(lead, "roll_out", PAGES)


def edit_in_a_batch(scenario, lead):
    started(lead, "edit", PAGES, field="body", template="{{ body }} More.")


def edit_another_field(scenario, lead):
    repair(lead, drafted(scenario, lead, description="New."), **WHY)


WRONG = ROW | {"body": "Dropped text.", "title": "Dropped title"}
DROPPED = {
    "an edit": lambda scenario, editor: drafted(
        scenario, editor, body="Dropped text.", title="Dropped title"
    ),
    "an import": lambda scenario, editor: scenario.add(WRONG, hold=True),
}
NEXT = [
    unlist_and_restore,
    import_another_author,
    rerun_a_finding,
    let_a_finding_close_then_roll_out,
    edit_in_a_batch,
    edit_another_field,
]


@pytest.mark.parametrize("then", NEXT)
@pytest.mark.parametrize("work", DROPPED)
def test_no_later_job_publishes_it(scenario, live, editor, lead, work, then):
    DROPPED[work](scenario, editor)
    dropped = abandon(editor, scenario.job(1), **WHY)
    assert scenario.page(1).title == "Apples"

    then(scenario, lead)
    scenario.run()

    assert scenario.job(1).state == State.COMPLETED
    assert scenario.page(1).live_revision > 1
    assert "Good text." in scenario.html("/a/")
    assert "Dropped" not in scenario.html("/a/")
    assert job_detail(Job.objects.get(pk=dropped.pk))["fields"]["body"] == "Dropped text."
    assert scenario.breaches() == []


def test_an_accepted_edit_comes_back_with_its_author_and_time(scenario, live, editor, colleague):
    repair(editor, drafted(scenario, editor, title="Fixed", author="Cy"), **WHY)
    scenario.run()
    before = list(
        scenario.page(1)
        .overrides.order_by("field")
        .values("field", "value", "author", "changed_at")
    )
    job = repair(
        colleague, drafted(scenario, colleague, title="Worse"), resets=["author"], rerun=None, **WHY
    )

    abandon(colleague, job, **WHY)

    assert list(scenario.page(1).overrides.order_by("field").values(*before[0])) == before
    assert {"field": "title", "old": "Worse", "new": "Fixed"} in job.events.latest("id").changes


def test_an_imported_value_stays_set_aside_until_the_source_changes_that_field(
    scenario, live, editor
):
    scenario.add(WRONG, hold=True)
    job = abandon(editor, scenario.job(1), **WHY)
    said = f"Set aside with job {job.pk}, and so left out:"

    same = scenario.add(WRONG)
    assert (same.unchanged, same.set_aside) == (1, 1)
    assert same.notes[0].endswith(f"{said} Text, Title.")

    changed = scenario.add(WRONG | {"body": "Right text."})
    scenario.run()
    assert (changed.updated, changed.notes[0].endswith(f"{said} Title.")) == (1, True)
    assert (scenario.page(1).live_title, "Right text." in scenario.html("/a/")) == ("Apples", True)

    assert scenario.add(ROW | {"body": "Right text."}).set_aside == 0
    scenario.run()
    assert scenario.run(WRONG).page.live_title == "Dropped title"  # The source says so anew.


def test_a_page_that_was_never_accepted_does_not_go_live_as_a_fragment(scenario, editor):
    scenario.apply(**AS_GIVEN)
    scenario.add(ROW | {"robots": "noindex"}, hold=True)
    dropped = abandon(editor, scenario.job(1), **WHY)

    job = scenario.run(ROW | {"robots": "noindex", "title": "Pears", "body": "New."})
    assert (job.code, job.page.is_live) == ("work_set_aside", False)
    assert job.failure.message.endswith(f"with job {dropped.pk}: Author, URL path, Robots.")

    repair(editor, pick_up(editor, dropped, **WHY), **WHY)
    scenario.run()
    assert (scenario.page(1).visibility, scenario.page(1).live_title) == ("unlisted", "Pears")
    assert (
        scenario.add(ROW | {"robots": "noindex", "title": "Pears", "body": "New."}).set_aside == 0
    )


def test_the_images_of_a_text_that_is_set_aside_stay_with_it(scenario, editor):
    scenario.apply(**AS_GIVEN | {"key": None})
    post = "---\ntitle: A\nauthor: {}\n---\n![x]({}.png)"
    scenario.add_files({"a.md": post.format("Ann", "old"), "old.png": png(1), "new.png": png(2)})
    scenario.run()
    [image] = [line for line in scenario.html("/a/").splitlines() if "<img" in line]
    scenario.add_files({"a.md": post.format("Ann", "new")}, hold=True)
    abandon(editor, scenario.job("a.md"), **WHY)

    scenario.add_files({"a.md": post.format("Bo", "new")})
    scenario.run()

    assert scenario.page("a.md").live_revision == 2
    assert image in scenario.html("/a/")


def test_what_it_had_published_stays_and_only_the_rest_is_set_aside(scenario, live, editor, script):
    scenario.apply(**AS_GIVEN, steps=with_step("scripted", before="verify"))
    script.append(StepError("too_long", "No.", field="body"))
    repair(editor, drafted(scenario, editor, body="Published text."), **WHY)
    scenario.run()
    repair(editor, scenario.job(1), values={"body": "Dropped text."}, rerun=None, **WHY)

    job = abandon(editor, scenario.job(1), **WHY)
    scenario.run(ROW | {"author": "Bo"})

    assert "Published text." in scenario.html("/a/")
    assert scenario.page(1).live_revision == 3
    assert [(each["old"], each["new"]) for each in job_detail(job)["set_aside"]] == [
        ("Published text.", "Dropped text.")
    ]


@pytest.mark.parametrize("arrives", [True, False])
def test_a_write_that_was_on_its_way_counts_only_if_it_arrives(
    scenario, live, editor, monkeypatch, as_, arrives
):
    publish = StaticSite.publish

    def abandoned_meanwhile(site, document, guard):
        job = repair(editor, scenario.job(1), values={"title": "Too late"}, rerun=None, **WHY)
        abandon(editor, job, **WHY)
        if arrives:
            publish(site, document, guard)
        raise StepError("timeout", "No answer.", uncertain=True)

    job = repair(editor, drafted(scenario, editor, body="Sent text."), **WHY)
    with monkeypatch.context() as patch:
        patch.setattr(StaticSite, "publish", abandoned_meanwhile)
        scenario.run()
    scenario.run(ROW | {"author": "Bo"})

    assert not WriteIntent.objects.exists()
    assert ("Sent text." in scenario.html("/a/"), scenario.page(1).live_title) == (
        arrives,
        "Apples",
    )
    assert (b"That was published" in as_(editor).get(job.get_absolute_url()).content) == arrives


def test_a_rejection_leaves_the_approved_page_whole(scenario, editor, reviewer, as_):
    scenario.apply(**AS_GIVEN, gates=["approval"])
    scenario.add(ROW)
    scenario.approve_everything(1, reviewer)
    repair(editor, drafted(scenario, editor, title="Rejected title"), **WHY)
    scenario.run()
    assert b"<h1>Apples</h1>" in as_(editor).get(scenario.page(1).get_absolute_url()).content

    review(reviewer, scenario.job(1), Decision.REJECT, note="No.")
    assert b"Rejected title" not in as_(editor).get("/pages/").content
    withdraw(editor, scenario.job(1), **WHY)
    scenario.run()
    restore(editor, scenario.job(1), **WHY)
    scenario.run()

    assert (scenario.job(1).state, scenario.page(1).visibility) == (State.COMPLETED, "published")
    assert "Rejected" not in scenario.html("/a/")


def test_links_that_an_abandoned_contract_asked_for_are_set_aside_too(scenario, live, editor):
    scenario.run(article(2, path="/b/"))
    job = set_contract(
        editor, revise(editor, live, **WHY), {"link_targets": ["/b/"], "risk": "medium"}, **WHY
    )
    abandon(editor, job, **WHY)

    later = scenario.run(ROW | {"author": "Bo"})
    assert ("/b/" in scenario.html("/a/"), later.terms) == (False, {"risk": "medium"})

    repair(editor, pick_up(editor, job, **WHY), **WHY)
    scenario.run()
    assert "/b/" in scenario.html("/a/")


def test_taking_the_url_of_a_page_whose_edit_was_abandoned_moves_its_accepted_text(
    scenario, editor
):
    stuck = scenario.conflict()
    abandon(editor, drafted(scenario, editor, body="Dropped text."), **WHY)

    take_url(editor, stuck, **WHY)
    scenario.run()

    assert "Surrey" in scenario.html("/ashford/")
    assert "town in Kent" in scenario.html(scenario.page(1).path)


@pytest.mark.parametrize("hold", [False, True])
def test_the_console_lists_the_source_changes_and_can_keep_them(scenario, live, editor, as_, hold):
    scenario.apply(**AS_GIVEN, limits={"title": {"max": 10}})
    scenario.add(ROW | {"body": "Fresh text."}, hold=hold)
    repair(editor, scenario.job(1), values={"title": "Dropped, and too long"}, rerun=None, **WHY)
    scenario.run()
    address = scenario.job(1).get_absolute_url()
    screen = as_(editor).get(address)
    assert b"<del>Good</del><ins>Fresh</ins>" in screen.content.partition(b"Abandoning would")[2]

    as_(editor).post(address, form_data(screen, "#repair") | WHY | {"do": "abandon:true"})
    scenario.run()

    assert (scenario.job(1).held, "Fresh text." in scenario.html("/a/")) == (hold, not hold)
    assert (scenario.fields(1)["title"], scenario.fields(1)["body"]) == ("Apples", "Fresh text.")
    assert scenario.add(ROW | {"body": "Fresh text."}).set_aside == 0


def test_the_command_says_what_it_set_aside(scenario, live, editor):
    scenario.add(WRONG, hold=True)

    call_command(
        "abandon", scenario.job(1).pk, "--reason=x", "--as=editor", stdout=(out := StringIO())
    )

    assert "Set aside: body (source, by command line)" in out.getvalue()


def test_a_person_picks_up_what_they_tick_and_reads_it_before_it_runs(
    scenario, live, editor, colleague, viewer, as_
):
    scenario.add(ROW | {"author": "Bo"}, hold=True)
    repair(
        editor,
        scenario.job(1),
        values={"title": "Pears", "body": "<b>Dropped</b>"},
        rerun=None,
        **WHY,
    )
    dropped = abandon(editor, scenario.job(1), **WHY)
    address = live.page.get_absolute_url()
    assert b"&lt;b&gt;Dropped" in as_(colleague).get(address).content
    assert b"Pick up" not in as_(viewer).get(address).content

    as_(colleague).post(f"/jobs/{dropped.pk}/pick-up/", WHY | {"fields": ["title", "author"]})
    scenario.run()
    assert (scenario.job(1).state, scenario.page(1).live_title) == (State.PAUSED, "Apples")

    repair(colleague, scenario.job(1), **WHY)
    scenario.run()
    assert [word in scenario.html("/a/") for word in ("Pears", "Bo", "Dropped")] == [
        True,
        True,
        False,
    ]
    assert [each["field"] for each in job_detail(dropped)["set_aside"]] == ["body"]


def test_work_that_is_picked_up_and_abandoned_again_is_set_aside_again(scenario, live, editor):
    scenario.add(WRONG, hold=True)
    first = abandon(editor, scenario.job(1), **WHY)
    second = abandon(editor, pick_up(editor, first, **WHY), **WHY)

    with pytest.raises(Refusal, match="picked up already"):
        pick_up(editor, first, **WHY)
    assert (
        scenario.add(WRONG | {"author": "Bo"})
        .notes[0]
        .endswith(f"job {second.pk}, and so left out: Text, Title.")
    )
    scenario.run()
    assert "Dropped" not in scenario.html("/a/")


def test_picking_up_pauses_a_job_that_was_about_to_publish(scenario, live, editor):
    dropped = abandon(editor, drafted(scenario, editor, body="Dropped text."), **WHY)
    scenario.add(ROW | {"author": "Bo"})

    pick_up(editor, dropped, **WHY)
    scenario.run()

    assert (scenario.job(1).state, "Dropped" in scenario.html("/a/")) == (State.PAUSED, False)


def test_an_abandoned_job_shows_no_step_as_done_that_it_never_ran(scenario, editor, as_):
    scenario.run(town(1))
    job = abandon(editor, scenario.run(town(1, region="")), **WHY)

    strip = text_of(as_(editor).get(job.get_absolute_url()), ".strip")

    assert "Publish not run" in strip
    assert "Verify not run" in strip
