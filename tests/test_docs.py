"""What the docs show must be what the code does."""

import re
import tomllib

import pytest

from jobs.accounts.actors import COMMAND_LINE
from jobs.models import Job, State
from jobs.sdk import registry
from jobs.sdk.codes import CATALOGUE
from jobs.steps.command import CommandsFile
from repair.actions.apply import apply
from tests.support.installation import ROOT
from tests.support.world import town, with_step


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readmes_pipeline_publishes_a_page_with_the_documented_retry_policy(world):
    text = "\n".join([*blocks("README.md", "toml"), *blocks("docs/failures.md", "toml")])
    apply(COMMAND_LINE, tomllib.loads(text), reason="From the docs.")

    assert world.run(town(1, "Deal")).page.title == "Deal, Kent"


def test_the_documented_sites_can_be_applied(world):
    for text in [*blocks("docs/sites.md", "toml"), *blocks("docs/wordpress.md", "toml")]:
        assert all(apply(COMMAND_LINE, tomllib.loads(text), reason="From the docs.").values())


@pytest.mark.parametrize(
    "page",
    [
        "docs/reviewing.md",
        "docs/contracts.md",
        "docs/ownership.md",
        "docs/pages.md",
        "docs/importing.md",
        "docs/alerts.md",
        "docs/models.md",
        "docs/monitoring.md",
    ],
)
def test_the_documented_pipelines_can_be_applied(world, editor, page):
    world.apply()
    [text] = blocks(page, "toml")

    assert all(apply(COMMAND_LINE, tomllib.loads(text), reason="From the docs.").values())


def test_the_documented_step_runs(world, monkeypatch):
    monkeypatch.setitem(registry.STEPS, "reading_time", None)  # So that it is removed afterwards.
    del registry.STEPS["reading_time"]
    for block in blocks("docs/steps.md", "python"):
        exec(block, {})
    world.apply(steps=with_step("reading_time"))

    assert (world.run(town(1)).state, world.fields(1)["minutes"]) == (State.COMPLETED, 1)


def test_the_documented_http_and_command_steps_can_be_loaded(world):
    http, command = map(tomllib.loads, blocks("docs/steps.md", "toml"))
    world.apply()

    assert all(apply(COMMAND_LINE, http, reason="From the docs.").values())
    assert CommandsFile.model_validate(command).command["spelling"].input == "body"


def test_every_failure_code_is_listed_with_its_handling():
    text = (ROOT / "docs/failures.md").read_text()
    listed = dict(re.findall(r"^\| `(\w+)` \| (\w+) \|", text, re.MULTILINE))

    assert listed == {code: entry.handling.name.lower() for code, entry in CATALOGUE.items()}


def test_every_transition_is_listed():
    text = (ROOT / "docs/architecture.md").read_text()
    listed = re.findall(r"^\| `(\w+)` \|", text.partition("## States")[2], re.MULTILINE)

    assert set(listed) == {each.name for each in Job().get_all_state_transitions()}
