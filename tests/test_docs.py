"""What the docs show must be what the code does."""

import re
import shlex
import tomllib
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command, get_commands, load_command_class
from django.utils.text import slugify

from config.cli import OWN_APPS
from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import User
from jobs.models import State
from jobs.sdk import registry
from jobs.sdk.codes import CATALOGUE
from jobs.steps.command import CommandsFile
from repair.actions.apply import apply
from repair.actions.second_factor import add_second_factor
from tests.support.diagram import diagram
from tests.support.installation import ROOT
from tests.support.scenario import town, with_step

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readmes_pipeline_publishes_a_page_with_the_documented_retry_policy(scenario):
    text = "\n".join([*blocks("README.md", "toml"), *blocks("docs/failures.md", "toml")])
    apply(COMMAND_LINE, tomllib.loads(text), reason="From the docs.")

    assert scenario.run(town(1, "Deal")).page.title == "Deal, Kent"


def test_the_documented_sites_can_be_applied(scenario):
    for text in [*blocks("docs/sites.md", "toml"), *blocks("docs/wordpress.md", "toml")]:
        if "command" in (document := tomllib.loads(text)):
            assert CommandsFile.model_validate(document).command["push"].run[0] == "rsync"
        else:
            assert all(apply(COMMAND_LINE, document, reason="From the docs.").values())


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
def test_the_documented_pipelines_can_be_applied(scenario, editor, page):
    scenario.apply()
    [text] = blocks(page, "toml")

    assert all(apply(COMMAND_LINE, tomllib.loads(text), reason="From the docs.").values())


def test_the_documented_step_runs(scenario, monkeypatch):
    monkeypatch.setitem(registry.STEPS, "reading_time", None)  # So that it is removed afterwards.
    del registry.STEPS["reading_time"]
    for block in blocks("docs/steps.md", "python"):
        exec(block, {})
    scenario.apply(steps=with_step("reading_time"))

    assert (scenario.run(town(1)).state, scenario.fields(1)["minutes"]) == (State.COMPLETED, 1)


def test_the_documented_http_and_command_steps_can_be_loaded(scenario):
    http, command = map(tomllib.loads, blocks("docs/steps.md", "toml"))
    scenario.apply()

    assert all(apply(COMMAND_LINE, http, reason="From the docs.").values())
    assert CommandsFile.model_validate(command).command["spelling"].input == "body"


def test_every_failure_code_is_listed_with_its_handling():
    text = (ROOT / "docs/failures.md").read_text()
    listed = dict(re.findall(r"^\| `(\w+)` \| (\w+) \|", text, re.MULTILINE))

    assert listed == {code: entry.handling.name.lower() for code, entry in CATALOGUE.items()}


def test_the_state_diagram_is_made_from_the_transitions():
    assert blocks("docs/architecture.md", "mermaid") == [diagram()]


@pytest.mark.parametrize("page", PAGES)
def test_links_and_named_tests_exist(page):
    assert page == "README.md" or f"]({page})" in (ROOT / "README.md").read_text()
    text = (ROOT / page).read_text()
    for path, _, anchor in (each.partition("#") for each in re.findall(r"\]\(([\w./#-]+)\)", text)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in map(slugify, headings), (path, anchor)
    for name in re.findall(r"`(?:tests/)?(\w+/test_\w+\.py)`", text):
        assert (ROOT / "tests" / name).exists(), name


def commands_in(page):
    """The arguments of each `mendery` in a block of shell."""
    shell = "".join(blocks(page, "sh")).replace("\\\n", " ")
    found = re.findall(r"(?:^|[ (])mendery ([a-z][^)\n]*)", shell, re.MULTILINE)
    return [shlex.split(re.sub(r"[][]", "", each), comments=True) for each in found]


def mentions_in(page):
    """The words after each `mendery` in running text, where arguments may be left out."""
    return re.findall(r"`mendery\s+([a-z][^`]*)`", (ROOT / page).read_text())


def parser_of(name):
    return load_command_class(get_commands()[name], name).create_parser("", name)


IN_BLOCKS = [(page, shlex.join(each)) for page in PAGES for each in commands_in(page)]
IN_TEXT = sorted({(page, each) for page in PAGES for each in mentions_in(page)})


@pytest.mark.parametrize(("page", "command"), IN_BLOCKS)
def test_each_command_in_a_block_is_one_that_mendery_takes(page, command):
    name, *arguments = shlex.split(command)

    parser_of(name).parse_args(arguments)


@pytest.mark.parametrize(("page", "command"), IN_TEXT)
def test_each_command_in_the_text_exists_with_its_options(page, command):
    offered = re.findall(r"--[\w-]+", options_of(parser_of(command.split()[0])))

    assert set(re.findall(r"--[\w-]+", command)) <= set(offered)


def test_no_page_shows_a_command_where_those_two_tests_would_miss_it():
    command = rf"\bmendery\s+(?:{'|'.join(get_commands())})\b"
    shown = {page: len(re.findall(command, (ROOT / page).read_text())) for page in PAGES}

    assert shown == {page: len(commands_in(page) + mentions_in(page)) for page in PAGES}


def test_the_reference_has_every_command_and_no_option_that_is_gone():
    rows = re.findall(r"^\| (`.*?) \| ", (ROOT / "docs/commands.md").read_text(), re.MULTILINE)
    ours = {name: app for name, app in get_commands().items() if app in OWN_APPS}
    unlisted = set(ours)
    for row in rows:
        named = set(re.findall(r"`(\w+)", row)) & set(ours)
        sources = "".join(options_of(parser_of(name)) for name in named)
        assert not named or [o for o in re.findall(r"--[\w-]+", row) if o not in sources] == [], row
        unlisted -= named

    assert unlisted == set()


def options_of(parser):
    verbs = [each.choices for each in parser._actions if isinstance(each.choices, dict)]
    return parser.format_help() + "".join(
        options_of(sub) for each in verbs for sub in each.values()
    )


def test_the_commands_of_the_readme_and_the_guides_run_in_their_order(
    scenario, editor, monkeypatch
):
    monkeypatch.chdir(scenario.home)
    Path("towns.toml").write_text(blocks("README.md", "toml")[0])
    Path("towns.csv").write_text(blocks("README.md", "csv")[0])

    def run(page):
        for arguments in commands_in(page):
            if "removefactor" in arguments:  # The person sets it up, in a browser.
                add_second_factor(User.objects.get(username=arguments[2]), "A" * 32)
            call_command(*(each.replace("NAME", "editor") for each in arguments), stdout=StringIO())
            scenario.run()

    run("README.md")
    assert (scenario.sitemap(), scenario.job(3).code) == (["/ashford/", "/deal/"], "url_conflict")
    for page in ("batches", "accounts", "performance", "api"):
        run(f"docs/{page}.md")
    assert scenario.job(3).page.path == "/surrey/ashford/"
