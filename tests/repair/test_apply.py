import pytest

from jobs.accounts.actors import COMMAND_LINE
from jobs.errors import NotAllowed, Refusal
from jobs.models import Event, Pipeline, Site
from jobs.pipelines import toml
from repair.actions.apply import apply
from tests.support.scenario import STATIC, town

SITE = '[site.s]\nkind = "static"\nbase_url = "https://s.example"\nfolder = "s"\n'
PIPELINE = SITE + '[pipeline.p]\nsite = "s"\n'
HOOK = '[site.h]\nkind = "webhook"\nbase_url = "https://h.example"\nurl = "https://h.example/x"\n'


def apply_text(text, actor=COMMAND_LINE):
    return apply(actor, toml.loads(text), reason="Because.")


def test_only_a_change_makes_a_new_version(scenario):
    assert set(apply_text(PIPELINE).values()) == {True}
    assert set(apply_text(PIPELINE).values()) == {False}
    apply_text(PIPELINE + '[pipeline.p.templates]\ntitle = "New"')

    pipeline = Pipeline.objects.get()
    assert (pipeline.current.number, pipeline.history.count()) == (2, 2)
    first = {"site": "s", "markup": {"stops": True}, "seo": True}
    assert pipeline.versions.get(number=1).definition == first
    assert Event.objects.latest("id").changes == [
        {"field": "templates.title", "old": None, "new": "New"}
    ]


def test_a_changed_site_gives_its_pipelines_a_new_version(scenario):
    apply_text(PIPELINE)
    apply_text(SITE.replace("s.example", "t.example"))

    assert Pipeline.objects.get().current.site_definition["base_url"] == "https://t.example"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PIPELINE + "requierd = []", "Unknown key “pipeline.p.requierd”. Did you mean “required”?"),
        (PIPELINE + "limits.title.mx = 3", "“pipeline.p.limits.title.mx”. Did you mean “max”?"),
        (SITE + 'base_ulr = "x"', "Unknown key “site.s.base_ulr”. Did you mean “base_url”?"),
        ("[pipelines.p]", "Unknown key “pipelines”. Did you mean “pipeline”?"),
        (PIPELINE + 'gates = ["aproval"]', "Did you mean “approval”?"),
        (PIPELINE + 'steps = ["draft", "approval"]', "Name gates in “gates”"),
        (PIPELINE + 'contract.forbidden = ["publsh"]', "Did you mean “publish”?"),
        (PIPELINE + "priority_rules = [{priority = 'low', reason = '', knid = 'x'}]", "“kind”?"),
        (PIPELINE + 'required = "title"', "“pipeline.p.required” should be a valid list."),
        (PIPELINE + 'templates.title = "{% if %}"', "is not valid Liquid"),
        (PIPELINE + 'templates.path = "{{ a | slugg }}"', "Did you mean “slug”?"),
        (PIPELINE + 'steps = ["drafft"]', "unknown step “drafft”. Did you mean “draft”?"),
        (PIPELINE + 'steps = ["assign_url", "publish"]', "needs preflight"),
        (PIPELINE + 'steps = ["assign_url", "publish", "preflight"]', "preflight before publish"),
        (PIPELINE + "retry.codes.timeoutt.retries = 1", "Did you mean “timeout”?"),
        (SITE + '[pipeline.p]\nsite = "ss"', "unknown site “ss”. Did you mean “s”?"),
        (
            SITE.replace("static", "ftp"),
            "must be one of: external, inventoried, static, webhook, wordpress, not “ftp”",
        ),
        (SITE.replace("https://s", "https://me:pw@s"), "must not hold credentials"),
        (SITE.replace('folder = "s"', 'folder = "../s"'), "must be inside MENDERY_HOME"),
        (SITE.replace('folder = "s"', 'folder = "/"'), "would publish Mendery's database"),
        (SITE + SITE.replace("site.s", "site.t"), "cannot share a folder"),
        (HOOK + 'secret_env = "HOME"', "starts with MENDERY_SECRET_"),
        (SITE + '[pipeline."a b"]\nsite = "s"', "cannot name a pipeline"),
        ("[site", "not valid TOML"),
        ("", "no [site.NAME]"),
    ],
)
def test_a_faulty_file_is_refused_whole_with_its_cause(scenario, text, message):
    with pytest.raises(Refusal) as refusal:
        apply_text(text)

    assert message in str(refusal.value)
    assert not Site.objects.exists()


@pytest.mark.parametrize("change", [{"folder": "elsewhere"}, {"base_url": "https://new.example"}])
def test_a_site_cannot_be_pointed_away_from_its_live_pages(scenario, change):
    scenario.run(town(1))
    scenario.site = STATIC | change

    with pytest.raises(Refusal, match="has live pages"):
        scenario.apply()


def test_only_an_engineer_may_apply(scenario, lead):
    with pytest.raises(NotAllowed, match="needs the engineer role"):
        apply_text(PIPELINE, lead)
