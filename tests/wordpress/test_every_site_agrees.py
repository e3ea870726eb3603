"""After a failure at each step in turn, on each kind of site, the records and the site agree."""

from dataclasses import replace

import pytest

from jobs.content.markdown import text_in
from jobs.models import State
from jobs.pipelines.schema import STANDARD_STEPS
from jobs.sdk import StepError
from jobs.sdk.registry import STEPS
from repair.actions.repair import repair
from tests.support.scenario import town


@pytest.fixture(params=["static", "webhook", pytest.param("wordpress", marks=pytest.mark.slow)])
def public(request, scenario):
    """Returns the text of every page that the site shows, and whether its sitemap names one."""
    if request.param == "static":
        return lambda: (
            [text_in(file.read_text()) for file in scenario.folder.glob("*/index.html")],
            len(scenario.sitemap()),
        )
    site = request.getfixturevalue("cms" if request.param == "webhook" else "wordpress")
    if request.param == "webhook":
        scenario.use_webhook(site)
        return lambda: ([page["html"] for page in site.pages.values()], len(site.pages))
    return lambda: (
        [post["content"]["raw"] for post in site.posts() if post["status"] == "publish"],
        site.visit("/wp-sitemap-posts-post-1.xml").text.count("<loc>"),
    )


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_failure_at_each_step_in_turn(scenario, public, editor, monkeypatch, when):
    failing = set()

    def fallible(step):
        def run(context):
            outputs = step.run(context) if when == "after" or step.name not in failing else {}
            if step.name in failing:
                raise StepError("invalid_field", "Injected.", uncertain=when == "after")
            return outputs

        return replace(step, run=run)

    for name in STANDARD_STEPS:
        monkeypatch.setitem(STEPS, name, fallible(STEPS[name]))
    scenario.apply()

    def assert_they_agree():
        page, (texts, listed) = scenario.page(1), public()
        assert (len(texts), listed, scenario.breaches()) == (page.is_live, page.is_live, [])
        if page.is_live:
            live = page.revisions.get(number=page.live_revision)
            assert live.fields["body"] in texts[0]

    # The first round stops a new page at each step; the second stops an update.
    for region in ("Kent", "Fife"):
        scenario.add(town(1, region=region, link_targets=f"/{region}/"))
        for name in STANDARD_STEPS:
            failing.clear()
            failing.add(name)
            if scenario.job(1).in_repair:
                repair(editor, scenario.job(1), reason="Go on.")
            scenario.run()
            assert (scenario.job(1).failure.step, scenario.job(1).in_repair) == (name, True)
            assert_they_agree()
        failing.clear()
        repair(editor, scenario.job(1), reason="Go on.")
        scenario.run()
        assert scenario.job(1).state == State.COMPLETED
        assert region in public()[0][0]
