import pytest
from django.urls import reverse

from jobs.errors import Conflict, NotAllowed, Refusal
from jobs.models import Batch, Decision, Job, Page, Review, State
from repair.actions.edit_pipeline import Edit, edit_pipeline
from repair.actions.hide import restore
from repair.actions.hold import hold, release_hold
from repair.actions.repair import repair
from repair.actions.resolve_thread import resolve_thread
from repair.actions.review import review
from repair.actions.set_contract import set_contract
from repair.actions.start_thread import start_thread
from repair.batches import sampling
from repair.batches.preview import preview_undo
from repair.batches.steer import cancel_batch, mark_read, start_batch
from tests.support.batches import checked, counts, drawn, fresh, read, reasons, started
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import AS_GIVEN, town, with_step

SET = {"gates": ["source", "approval"], "review_sample": 2}
WHY = {"reason": "Because."}
TEMPLATES = {"title": "{{ name }}", "path": "/{{ id }}/", "body": "Visit {{ name }}, {{ region }}."}


@pytest.fixture
def towns(scenario):
    scenario.apply(**SET)
    scenario.run(*map(town, range(1, 11)))


def live():
    return set(Page.objects.filter(visibility="published").values_list("key", flat=True))


def sample(batch):
    return {each.job.page.key: each.sampled_as for each in sampling.sample_of(batch)}


def approved(scenario, actor, batch):
    start_batch(actor, read(actor, batch))
    scenario.run()
    return batch


def outside_the_sample(batch):
    return [each.job for each in batch.items.filter(sampled_as="").order_by("id")]


@pytest.mark.slow
def test_500_gated_pages_go_live_after_one_review_but_not_one_that_changed(
    scenario, reviewer, editor, api, monkeypatch
):
    monkeypatch.setattr("tests.support.scenario.PATIENCE", 240)
    scenario.apply(gates=["source", "approval"], review_sample=10)
    scenario.add(*map(town, range(501)))
    scenario.run()
    made = api(reviewer, "batches", action="approve", selection={"list": "reviews"}, **WHY).json()
    batch = checked(Batch.objects.get(pk=made["id"]))
    pages = api(reviewer, f"batches/{batch.pk}/sample", get={}).json()["items"]
    for page in pages:
        seen = {name: page[name] for name in ("job", "content_stamp")}
        assert api(reviewer, f"batches/{batch.pk}/read", **seen).status_code == 200
    changed = outside_the_sample(batch)[250]
    scenario.run(town(changed.page.key, region="Unapproved"))
    assert api(reviewer, f"batches/{batch.pk}/start").status_code == 200
    scenario.run()

    assert (len(pages), len(scenario.sitemap())) == (11, 500)  # All are of one length.
    assert Job.objects.get(state=State.AWAITING_REVIEW) == changed
    assert not any("Unapproved" in each.read_text() for each in scenario.folder.rglob("*.html"))


def test_the_sample_has_random_pages_and_the_outliers(scenario, reviewer, editor):
    scenario.apply(**SET)
    regions = {1: "the far, far north of Kent", 2: "simply Kent", 3: "Kent"}
    scenario.run(*(town(n, region=regions.get(n, "East Kent")) for n in range(1, 31)))
    repair(editor, scenario.job(4), values={"title": "Deal"}, **WHY)
    scenario.run()
    found = sample(drawn(reviewer))

    assert (found["1"], found["3"], found["4"]) == ("The longest", "The shortest", "Edited by hand")
    assert found["2"] in ("It says “simply”", "At random")
    assert list(found.values()).count("At random") == 2


def test_a_flag_or_a_batchs_edit_that_most_pages_share_adds_no_reading(scenario, reviewer, editor):
    scenario.apply(**SET)
    scenario.run(*(town(n, region="simply Kent") for n in range(10)))
    started(editor, "edit", {"list": "jobs"}, field="title", template="Visit {{ name }}")
    scenario.run()

    batch = approved(scenario, reviewer, drawn(reviewer))
    assert (len(sample(batch)) <= 4, len(live())) == (True, 10)


def test_each_record_binds_to_its_page_and_names_the_pages_read(scenario, towns, reviewer, as_):
    batch = approved(scenario, reviewer, drawn(reviewer))
    ids, unread = [each.job_id for each in sampling.sample_of(batch)], outside_the_sample(batch)[0]
    final = Review.objects.filter(gate="approval")

    assert counts(batch) == {"succeeded": 10}
    assert [each.sample for each in final] == [{"batch": batch.pk, "of": 10, "read": ids}] * 10
    assert (len({each.fingerprint for each in final}), final.filter(hasty=True).count()) == (10, 0)
    timeline = text_of(as_(reviewer).get(unread.get_absolute_url()), ".timeline")
    assert f"By sample: {len(ids)} of 10 pages were read, but not this one." in timeline


def test_nothing_is_approved_until_the_whole_sample_is_read(towns, reviewer):
    batch = drawn(reviewer)
    for item in list(sampling.sample_of(batch))[1:]:
        mark_read(reviewer, batch, job=item.job_id, content_stamp=item.stamp)

    with pytest.raises(Conflict, match="1 more to read"):
        start_batch(reviewer, batch)


def test_only_its_reviewer_reads_and_approves_a_set(towns, reviewer, lead, editor):
    batch = drawn(reviewer)
    for other in (lead, editor):
        with pytest.raises(NotAllowed):
            read(other, batch)
        with pytest.raises(NotAllowed):
            start_batch(other, read(reviewer, batch))


def test_a_sample_page_that_changes_is_left_out_and_another_must_be_read(scenario, towns, reviewer):
    batch = read(reviewer, drawn(reviewer))
    key = next(key for key, why in sample(batch).items() if why == "At random")
    scenario.run(town(key, region="Fife"))

    with pytest.raises(Conflict, match="1 more to read"):
        start_batch(reviewer, batch)
    approved(scenario, reviewer, batch)
    assert (len(live()), reasons(batch)) == (9, {key: sampling.CHANGED})


def test_a_fault_in_the_sample_holds_the_whole_set(scenario, towns, reviewer):
    batch = read(reviewer, drawn(reviewer))
    review(reviewer, sampling.sample_of(batch)[0].job, Decision.CHANGES, note="Wrong county.")

    with pytest.raises(Refusal, match="a page of the sample"):
        start_batch(reviewer, batch)


def test_a_page_edited_by_hand_goes_only_if_it_was_read(scenario, towns, reviewer, editor):
    for key in (1, 2):
        repair(editor, scenario.job(key), values={"body": f"By hand {key}."}, **WHY)
    scenario.run()
    batch = drawn(reviewer)
    start_batch(reviewer, read(reviewer, batch, but=scenario.job(2)))
    scenario.run()

    assert ("1" in live(), reasons(batch)) == (True, {"2": sampling.UNREAD})


def test_pages_that_need_a_reader_are_left_out_with_the_reason(scenario, towns, lead, reviewer):
    set_contract(lead, scenario.job(1), {"risk": "high"}, **WHY)
    Page.objects.filter(key="2").update(took_model_text=True)
    start_thread(reviewer, scenario.job(3), field="title", text="Is this right?")
    review(reviewer, scenario.job(4), Decision.CHANGES, note="No.")
    repair(lead, scenario.job(4), **WHY)
    scenario.run()
    batch = drawn(reviewer)
    late = outside_the_sample(batch)[-1]
    start_thread(lead, late, field="title", text="Wait.")
    approved(scenario, reviewer, batch)

    assert reasons(batch) == {
        "1": "High-risk pages are read one by one.",
        "2": "Pages that a model wrote are read one by one.",
        "3": "It has a comment that is still open.",
        "4": "A reviewer has objected to it before, so someone must read it.",
        late.page.key: "It has a comment that is still open.",
    }
    assert len(live()) == 5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"review_sample": None}, "does not allow"),
        ({"risk": "high"}, "High-risk"),
        ({"steps": with_step("by_model")}, "a model wrote"),
        (AS_GIVEN, "comes from a template"),
        ({"gates": ["legal"], "gate": {"legal": {"by_sample": False}}}, "no gate that you can"),
        ({"gates": ["legal"], "gate": {"legal": {"reviewers": ["lead"]}}}, "no gate that you can"),
    ],
)
def test_it_is_neither_offered_nor_allowed_for(scenario, reviewer, lead, as_, changes, message):
    scenario.apply(**SET | changes)
    scenario.run(*(town(n, title=f"T{n}", body=f"Text {n}.") for n in range(5)))

    assert parse(as_(reviewer).get("/reviews/")).css(".offer") == []
    with pytest.raises(Refusal, match=message):
        drawn(reviewer)


def test_ones_own_template_is_never_approved_by_sample(scenario, lead, as_):
    pipeline = scenario.apply(**SET, self_approval=True)
    edit_pipeline(lead, pipeline, Edit(templates=TEMPLATES), **WHY)
    scenario.run(*map(town, range(5)))

    assert parse(as_(lead).get("/reviews/")).css(".offer") == []
    batch = drawn(lead)
    assert counts(batch) == {"skipped": 5}
    with pytest.raises(Refusal, match="nothing to start"):
        start_batch(lead, batch)


def test_a_gate_that_was_not_chosen_still_holds_the_pages(scenario, towns, reviewer):
    batch = approved(scenario, reviewer, drawn(reviewer, gates=["source"]))

    assert (live(), set(reasons(batch).values())) == (set(), {"It waits for a review."})


def undone(scenario, lead, batch, **options):
    start_batch(lead, checked(preview_undo(lead, fresh(batch), **options, **WHY)))
    scenario.run()


def test_an_undo_takes_back_the_pages_and_their_approvals(scenario, towns, reviewer, lead):
    undone(scenario, lead, approved(scenario, reviewer, drawn(reviewer)), take_back=True)
    assert scenario.sitemap() == []

    restore(lead, scenario.job(1), **WHY)
    scenario.run()
    assert (scenario.job(1).step, scenario.sitemap()) == ("source_review", [])


def test_an_undo_sends_pages_that_wait_for_their_date_back_to_review(scenario, reviewer, lead):
    scenario.apply(**SET)
    scenario.run(*(town(n, date="2099-01-01") for n in range(5)))
    undone(scenario, lead, approved(scenario, reviewer, drawn(reviewer)))

    assert {job.step for job in Job.objects.all()} == {"source_review"}


def test_a_comment_on_the_sample_holds_the_set_until_it_is_resolved(scenario, towns, reviewer):
    batch = read(reviewer, drawn(reviewer))
    job = start_thread(reviewer, sampling.sample_of(batch)[0].job, quote="is a town", text="Is it?")
    with pytest.raises(Refusal, match="may be true of every page"):
        start_batch(reviewer, batch)

    resolve_thread(reviewer, job, thread=job.threads.get().pk)
    approved(scenario, reviewer, batch)
    assert len(live()) == 10


def test_a_new_sample_tells_of_what_was_sent_back_before(scenario, towns, reviewer, as_):
    review(reviewer, scenario.job(1), Decision.CHANGES, note="The template is wrong.")
    screen = as_(reviewer).get(drawn(reviewer).get_absolute_url())

    assert "by reviewer: The template is wrong." in text_of(screen, ".repair .banner")


def test_the_console_leads_from_the_list_through_the_sample_to_the_approval(
    scenario, towns, reviewer, as_
):
    client = as_(reviewer)
    client.post(reverse("draw_sample"), {"pipeline": "towns", "gate": SET["gates"]})
    address = checked(Batch.objects.get()).get_absolute_url()
    screen = client.get(address)
    assert "{{ name }} is a town in {{ region }}." in text_of(screen, ".terms")
    assert parse(screen).css("[value=start]") == []

    screen = client.get(parse(screen).css_first(".decide .primary").attrs["href"])
    while parse(screen).css(".sampled"):
        screen = client.post(address, form_data(screen, ".sampled") | {"do": "read"}, follow=True)
    assert text_of(screen, "[value=start]") == "Approve 10 pages"
    client.post(address, {"do": "start", "ticked-approval": "It is ready for the public"})
    scenario.run()

    assert len(live()) == 10
    assert Review.objects.latest("id").checklist[1] == ["It is ready for the public", True]


def test_an_undo_that_takes_nothing_back_skips_pages_that_went_live_after_its_preview(
    scenario, towns, reviewer, lead, engineer
):
    hold(engineer, pipeline := scenario.job(1).pipeline, **WHY)
    batch = cancel_batch(reviewer, fresh(approved(scenario, reviewer, drawn(reviewer))), **WHY)
    undo = checked(preview_undo(lead, fresh(batch), **WHY))
    release_hold(engineer, pipeline, **WHY)
    scenario.run()

    start_batch(lead, undo)
    scenario.run()

    assert live()
    assert counts(undo) == {"skipped": len(live())}
