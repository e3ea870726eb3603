"""The admin's History pages, and the way from a job to its record."""

import pytest
from django.urls import NoReverseMatch

from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import Team
from jobs.models import Attempt, Channel, Event, Failure, Job, Override, Pipeline, Rule, Site
from repair.actions.edit_pipeline import Edit, edit_pipeline
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.actions.set_contract import set_contract
from repair.admin import base
from tests.repair.test_admin import address
from tests.support.pages import parse, text_of
from tests.support.scenario import STATIC, town


@pytest.fixture
def client(as_, engineer):
    return as_(engineer)


def history(client, row, **query):
    """Each entry as who did what, why, and each field's removed and added words."""

    def words(node, tag):
        return "|".join(each.text() for each in node.css(tag))

    page = parse(client.get(address(type(row), "history", row.pk), query))
    return [
        (
            entry.css_first("p").text().removesuffix(words(entry, ".quiet")).strip(),
            words(entry, ".reason"),
            {
                name.text(): (words(value, "del"), words(value, "ins"))
                for name, value in zip(entry.css("dt"), entry.css("dd"), strict=True)
            },
        )
        for entry in page.css(".entries > li")
    ]


def test_a_jobs_history_shows_its_own_fields_and_its_overrides(scenario, client, editor, lead):
    job = scenario.conflict()
    repair(editor, job, values={"title": "Ashford, Surrey"}, rerun=None, reason="Clearer.")
    repair(COMMAND_LINE, job, values={"title": "Ashford, England"}, rerun=None, reason="Wider.")
    scenario.configure(rule={"urls": {"person": "editor"}})
    scenario.run()
    set_contract(lead, job, {"goal": "Sell"}, reason="Agreed.")
    repair(lead, job, resets=["title"], rerun=None, reason="As it was.")

    *changes, created = history(client, job)
    assert changes == [
        ("lead dropped an override", "As it was.", {"title": (", England", "")}),
        ("lead changed the job", "Agreed.", {"terms.goal": ("", "Sell")}),
        ("system changed the job", "The rule urls names editor.", {"owner": ("", "editor")}),
        ("command line changed an override", "Wider.", {"title": ("Surrey", "England")}),
        ("editor made an override", "Clearer.", {"title": ("", ", Surrey")}),
    ]
    assert created[:2] == ("command line created the job", "Imported.")


def test_an_override_is_in_the_history_of_the_job_it_was_made_in(scenario, client, editor):
    first = scenario.run(town(1, region=""))
    repair(editor, first, values={"region": "Kent"}, reason="First.")
    scenario.run()
    second = revise(editor, scenario.job(1), reason="Again.")
    repair(editor, second, values={"region": "Fife"}, reason="Second.")

    made = ("editor made an override", "First.", {"region": ("", "Kent")})
    changed = ("editor changed an override", "Second.", {"region": ("Kent", "Fife")})
    assert (history(client, first)[:-1], history(client, second)[:-1]) == ([made], [changed])
    assert history(client, first.page) == history(client, Override.objects.get()) == [changed, made]


def test_a_pipelines_history_names_the_key_and_the_words_that_changed(scenario, client, lead):
    pipeline = scenario.apply()
    templates = pipeline.definition["templates"] | {"body": "{{ name }} is a city in {{ region }}."}
    edit_pipeline(lead, pipeline, Edit(templates=templates), reason="Grander.")

    changed, created = history(client, pipeline)
    assert changed == (
        "lead changed the pipeline",
        "Grander.",
        {"templates.body": ("town", "city")},
    )
    assert created[0] == "command line created the pipeline"


@pytest.mark.parametrize(
    ("model", "table", "edit", "shown"),
    [
        (Site, STATIC, {"folder": "maps"}, {"folder": ("atlas", "maps")}),
        (
            Channel,
            {"kind": "email", "to": ["ops@team.example"]},
            {"to": ["desk@team.example"]},
            {"to": ("ops", "desk")},
        ),
        (Rule, {"person": "engineer"}, {"person": "editor"}, {"person": ("engineer", "editor")}),
        (Team, {"members": []}, {"members": ["editor"]}, {"members": ("", "editor")}),
    ],
)
def test_the_rest_of_the_set_up_has_a_history_too(
    scenario, client, editor, model, table, edit, shown
):
    for each in (table, table | edit):
        scenario.configure(**{model._meta.model_name: {"one": each}})

    who, reason, changes = history(client, model.objects.get())[0]
    assert (who.startswith("command line"), reason, changes) == (True, "Set up.", shown)


def test_what_people_typed_stays_text(scenario, client, editor):
    job, markup = scenario.conflict(), "<img src=x>"
    repair(editor, job, values={"brief": markup}, rerun=None, reason=markup)

    assert history(client, job)[0][1:] == (markup, {"brief": ("", markup)})


def test_a_long_history_comes_in_pages(scenario, client, monkeypatch):
    monkeypatch.setattr(base, "ENTRIES_PER_PAGE", 2)
    pipeline = [scenario.apply(label=label) for label in ("A", "B", "C")][-1]

    assert [len(history(client, pipeline, p=number)) for number in (1, 2, "x")] == [2, 1, 2]
    assert "Older" in text_of(client.get(address(Pipeline, "history", pipeline.pk)), ".paginator")


@pytest.mark.parametrize("model", [Job, Pipeline, Site, Channel, Rule])
def test_no_history_has_a_way_to_revert(model):
    with pytest.raises(NoReverseMatch):
        address(model, "simple_history", 1, 1)


def test_the_history_of_nothing_is_not_found(client):
    assert client.get(address(Job, "history", 7)).status_code == 404


def test_a_job_links_to_its_own_attempts_failures_and_events_only(scenario, client):
    scenario.run(*(town(n, region="") for n in range(12)))
    job = scenario.job(0)
    # Other jobs' records hold its number too: in a message, a reason or a correlation id.
    Job.objects.update(correlation_id=f"{job.pk:032}")
    repair(COMMAND_LINE, scenario.job(1), reason=f"Like job {job.pk}.")
    links = parse(client.get(address(Job, "change", job.pk))).css(".field-record a")

    for link, model in zip(links, [Attempt, Failure, Event], strict=True):
        theirs = set(model.objects.filter(job=job))
        assert link.text() == f"{model.__name__}s ({len(theirs)})"
        assert set(client.get(link.attrs["href"]).context["cl"].result_list) == theirs
        typed = client.get(address(model, "changelist"), {"q": f" Job {job.pk}"})
        assert set(typed.context["cl"].result_list) == theirs


def test_words_and_huge_numbers_are_still_searched_as_text(scenario, client):
    scenario.run(town(1, region=""))

    for words, count in [("is empty", 1), ("9" * 30, 0)]:
        found = client.get(address(Failure, "changelist"), {"q": words})
        assert found.context["cl"].result_count == count
