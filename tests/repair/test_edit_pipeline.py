"""Changing a pipeline's templates and required fields from the console."""

import pytest

from jobs.errors import Conflict, Refusal
from repair.actions.edit_pipeline import Edit, edit_pipeline
from repair.actions.try_pipeline import effect_of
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
