"""Changing a pipeline from the console."""

import pytest

from jobs.errors import Conflict, Refusal
from jobs.models import Batch
from repair.actions.edit_pipeline import Edit, edit_pipeline
from repair.actions.hide import withdraw
from repair.actions.review import review
from repair.actions.try_pipeline import effect_of
from repair.batches.steer import start_batch
from tests.support.batches import checked, started
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import town


def test_a_lead_mends_a_mistyped_variable_sees_the_effect_and_saves(scenario, lead, as_):
    scenario.apply(templates={"title": "{{ name }}", "body": "Regoin: {{ regoin }}"})
    job = scenario.run(town(1, "Deal", ""), town(2, "Dover"), town(3, "Dover", "Essex"))
    client = as_(lead)
    link = parse(client.get(job.get_absolute_url())).css_first("#template-fix a")
    assert link.text().startswith("Use “region” in the template")

    sent = form_data(client.get(link.attrs["href"]), "main form")
    tried = client.post(link.attrs["href"], sent | {"do": "try"})
    assert "1 of 3 would pass." in text_of(tried)
    assert scenario.job(1).pipeline.current.number == 1

    assert (
        client.post(link.attrs["href"], sent | {"do": "save", "reason": "A typo."}).url
        == job.get_absolute_url()
    )
    version = scenario.job(1).pipeline.current
    assert (version.author, version.definition["templates"]["body"]) == (
        "lead",
        "Regoin: {{ region }}",
    )


def test_an_edit_of_a_pipeline_is_checked_and_cannot_overwrite_anothers(scenario, lead):
    pipeline = scenario.apply()
    with pytest.raises(Refusal, match="not valid Liquid"):
        effect_of(lead, pipeline, Edit(templates={"title": "{% if %}"}))
    edit_pipeline(lead, pipeline, Edit(required=["name"]), reason="Less.", version=1)

    with pytest.raises(Conflict, match="lead saved version 2"):
        edit_pipeline(lead, pipeline, Edit(required=[]), reason="None.", version=1)


def test_saving_templates_after_a_conflict_keeps_the_colleagues_change(scenario, lead, as_):
    pipeline, client = scenario.apply(), as_(lead)
    sent = form_data(client.get("/pipelines/towns/"), "main form")
    edit_pipeline(lead, pipeline, Edit(required=["name"]), reason="Theirs.")
    refused = client.post(
        "/pipelines/towns/", sent | {"template-title": "Mine", "reason": "x", "do": "save"}
    )
    client.post("/pipelines/towns/", form_data(refused, "main form") | {"do": "save"})

    saved = pipeline.versions.get(number=3).definition
    assert (refused.status_code, saved["templates"]["title"], saved["required"]) == (
        409,
        "Mine",
        ["name"],
    )


def send(client, **typed):
    sent = form_data(client.get("/pipelines/towns/"), "#pipeline")
    return client.post("/pipelines/towns/", sent | {"reason": "Because."} | typed, follow=True)


def test_trying_shows_what_live_pages_would_become(scenario, lead, as_):
    scenario.run(town(1, "Deal"), town(2, "Rye"))
    client = as_(lead)

    mistyped = text_of(send(client, do="try", **{"template-title": "{{ nme }}"}), "#effect")
    assert "No page has a field “nme”. Did you mean “name”?" in mistyped
    assert "Of 2, 0 would change and 2 would stop" in mistyped
    changed = text_of(send(client, do="try", **{"template-title": "Visit {{ name }}"}), "#effect")
    assert "Of 2, 2 would change and 0 would stop" in changed
    assert "Visit" not in scenario.html("/deal/")


def test_a_real_row_follows_the_form(scenario, lead, as_):
    job, client = scenario.run(town(1, "Deal"), town(2, "Rye")), as_(lead)
    sent = form_data(client.get("/pipelines/towns/"), "#pipeline") | {"row": job.pk}
    shown = client.post("/pipelines/towns/sample/", sent | {"template-body": "See {{ name }}!"})
    assert "See Rye!" in parse(shown).css_first("iframe").attrs["srcdoc"]

    half_typed = client.post("/pipelines/towns/sample/", sent | {"template-body": "{% if"})
    assert "not valid Liquid" in half_typed.text


def test_a_new_path_template_moves_nothing_until_the_offered_batch_runs(scenario, lead, as_):
    scenario.run(town(1, "Deal"))
    client, typed = as_(lead), {"template-path": "/{{ region | slug }}/{{ name | slug }}/"}
    assert "moves no live page" in text_of(send(client, do="try", **typed), "#effect")
    saved = parse(send(client, do="save", **typed))
    scenario.run(town(1, "Deal", more="changed"))
    assert scenario.sitemap() == ["/deal/"]

    [offer] = [a.attrs["href"] for a in saved.css("main a") if a.text().startswith("Move its")]
    form = form_data(client.get(offer), "main form[method=post]")
    client.post(offer, form | {"reason": "New paths."})
    start_batch(lead, checked(Batch.objects.get()))
    scenario.run()
    assert scenario.sitemap() == ["/kent/deal/"]
    assert "https://atlas.example/kent/deal/" in scenario.html("/deal/")
    assert "Move its" not in text_of(client.get("/pipelines/towns/"))


def test_a_lead_adds_a_gate_with_its_own_reviewer(scenario, lead, reviewer, editor, as_):
    pipeline = scenario.apply()
    with pytest.raises(Refusal, match="editor has no role that may decide"):
        edit_pipeline(lead, pipeline, Edit(reviewers={"source": ["editor"]}), reason="x")
    send(as_(lead), do="save", gates="source", **{"reviewers-source": "reviewer"})

    with pytest.raises(Refusal, match="reviewer"):
        review(lead, scenario.run(town(1)), "approve")
    assert scenario.approve_everything(1, reviewer).state == "completed"


def test_a_new_key_rekeys_the_pages_so_that_the_next_import_finds_them(scenario, lead):
    rows = [town(1, "Deal", code="2"), town(2, "Rye", code="1")]
    pipeline = scenario.run(*rows).pipeline
    edit_pipeline(lead, pipeline, Edit(key="code"), reason="The ids will go.")

    assert (scenario.page(1).title, scenario.page(2).title) == ("Rye", "Deal")
    assert scenario.add(*rows).unchanged == 2


@pytest.mark.parametrize(("key", "said"), [("region", "would both have"), ("code", "has no value")])
def test_a_key_that_does_not_tell_the_pages_apart_is_refused(scenario, lead, key, said):
    pipeline = scenario.run(town(1, code="a"), town(2)).pipeline
    with pytest.raises(Refusal, match=said):
        edit_pipeline(lead, pipeline, Edit(key=key), reason="Because.")
    with pytest.raises(Refusal, match=said):
        scenario.apply(key=key)

    assert (scenario.page(1).title, pipeline.versions.count()) == ("Town 1", 1)


def test_a_reviewer_is_told_that_a_new_template_will_lapse_the_approval(scenario, lead, as_):
    scenario.apply(gates=["source"])
    address, client = f"/jobs/{scenario.run(town(1)).pk}/review/", as_(lead)
    send(client, do="save", label="Places")
    assert "would then lapse" not in text_of(client.get(address))

    send(client, do="save", **{"template-title": "Visit {{ name }}"})
    assert "would then lapse" in text_of(client.get(address))


def test_a_reviewer_is_told_that_links_will_change_and_the_pipeline_is_not_blamed(
    scenario, reviewer, lead, as_
):
    scenario.apply(gates=["approval"], links={"related": 1, "by": "region"})
    scenario.add(town(1))
    scenario.approve_everything(1, reviewer)
    address = f"/jobs/{scenario.run(town(1), town(2)).pk}/review/"
    withdraw(lead, scenario.job(1), reason="Because.")
    scenario.run()

    said = text_of(as_(reviewer).get(address))
    assert ("Its links will change" in said, "pipeline has changed" in said) == (True, False)


def test_trying_sees_failed_jobs_that_would_get_the_same_text(scenario, lead):
    job = scenario.run(town(1, "Deal", ""), town(2, "Deal", ""))
    same = {"title": "{{ name }}", "path": "/{{ id }}/", "body": "A town."}

    assert effect_of(lead, job.pipeline, Edit(required=[], templates=same)).passing == 1


def test_trying_warns_of_a_gate_that_only_an_author_may_decide(scenario, lead, reviewer):
    def warnings(name):
        edit = Edit(gates=["source"], reviewers={"source": [name]})
        return effect_of(lead, scenario.apply(), edit).warnings

    assert warnings("reviewer") == []
    assert warnings("lead")[0].startswith("Only lead may decide the source review")


def test_a_column_that_no_template_uses_can_be_checked(scenario, lead, as_):
    scenario.run(town(1, price="12"))
    send(as_(lead), do="save", **{"check-type-price": "number"})

    assert scenario.run(town(1, price="a lot")).failure.field == "price"


def test_a_sites_new_title_says_how_it_reaches_live_pages_and_does(scenario, lead, as_):
    scenario.run(town(1, "Deal"))
    client, address = as_(lead), "/sites/atlas/settings/"
    typed = form_data(client.get(address), "main form") | {"title": "Gazetteer", "reason": "New."}
    assert "with a roll-out" in text_of(client.post(address, typed, follow=True), "body")
    assert "New." in text_of(client.get("/pipelines/towns/"), ".history")

    started(lead, "roll_out", {"list": "pages"})
    scenario.run()
    assert "Gazetteer" in scenario.html("/deal/")
