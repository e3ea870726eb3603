import pytest
from playwright.sync_api import expect

from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import User
from jobs.models import Pipeline
from repair.actions.edit_pipeline import Edit, edit_pipeline
from repair.actions.save_user import save_user

pytestmark = pytest.mark.database("sqlite")


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()


def test_an_older_form_does_not_undo_a_leads_template_edit(scenario, visit, engineer, lead):
    pipeline, page = scenario.apply(), visit(engineer)
    page.goto(f"/admin/jobs/pipeline/{pipeline.pk}/change/")
    definition = page.get_by_label("Definition")
    typed = f'label = "Our towns"\n{definition.input_value()}'
    definition.fill(typed)
    page.get_by_label("Reason").fill("A better name.")
    templates = pipeline.definition["templates"] | {"body": "{{ name }} is a city in {{ region }}."}
    edit_pipeline(lead, pipeline, Edit(templates=templates), reason="Grander.")

    save(page)

    expect(page.get_by_text("lead changed this pipeline while you had it open")).to_be_visible()
    expect(page.locator(".stale details")).to_contain_text("is a city")
    expect(definition).to_have_value(typed)
    assert Pipeline.objects.get().definition["templates"] == templates

    definition.fill(typed.replace("a town", "a city"))
    save(page)

    expect(page.get_by_text("was changed successfully")).to_be_visible()
    stored = Pipeline.objects.get()
    assert (stored.label, stored.definition["templates"]) == ("Our towns", templates)


def test_an_older_form_does_not_reactivate_an_account(visit, engineer, editor):
    page = visit(engineer)
    page.goto(f"/admin/accounts/user/{editor.user.pk}/change/")
    page.get_by_label("Email").fill("editor@team.example")
    page.get_by_label("Reason").fill("Their address.")
    editor.user.is_active = False
    save_user(COMMAND_LINE, editor.user, roles=["editor"], reason="Left the team.")

    save(page)

    expect(page.get_by_text("command line changed this user")).to_be_visible()
    expect(page.locator(".stale")).to_contain_text("Left the team.")
    assert not User.objects.get(username="editor").is_active

    page.get_by_label("Active").uncheck()
    save(page)

    expect(page.get_by_text("was changed successfully")).to_be_visible()
    stored = User.objects.get(username="editor")
    assert (stored.email, stored.is_active) == ("editor@team.example", False)
