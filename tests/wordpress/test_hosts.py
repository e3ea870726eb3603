import pytest

from jobs.models import Dependency, Job, State
from tests.support.scenario import AS_GIVEN, article
from tests.support.wordpress import PASSWORD_ENV
from tests.support.wordpress.reading import warnings_of


@pytest.fixture
def host(scenario, wordpress):
    """Gives the site's host a quirk."""

    def with_quirk(quirk, *plugins, **changes):
        wordpress.activate("host", *plugins)
        wordpress.set_option("quirk", quirk)
        scenario.apply(**AS_GIVEN, **changes)

    return with_quirk


@pytest.mark.parametrize(
    ("quirk", "plugins", "said"),
    [
        ("strips the header", ["mendery"], "The host of atlas removes the Authorization header."),
        ("strips the header", [], "If it is right, the host removes the Authorization header."),
        ("no application passwords", [], "atlas does not take application passwords."),
        ("www", [], " redirects to https://www.magazine.example. If the site is there now,"),
    ],
)
def test_a_lasting_fault_is_named_for_an_engineer(scenario, host, quirk, plugins, said):
    host(quirk, *plugins)
    job = scenario.run(article(1))

    assert job.state == State.FAILED_PERMANENT
    assert said in job.failure.message


def test_with_the_plugin_a_wrong_password_is_not_blamed_on_the_host(scenario, host, monkeypatch):
    host("", "mendery")
    monkeypatch.setenv(PASSWORD_ENV, "not the password")
    message = scenario.run(article(1)).failure.message

    assert message == "atlas did not accept the application password of editor."


def test_a_challenge_holds_the_site_until_it_has_passed(scenario, wordpress, host):
    host("challenge", dependency={"atlas": {"hold_after": 2}})
    scenario.run(*map(article, range(4)))

    assert Dependency.objects.get(name="atlas").held_at
    assert set(Job.objects.values_list("state", flat=True)) == {State.RETRY_WAIT}
    assert scenario.job(0).failure.message.startswith("Cloudflare answers for atlas with a chall")

    wordpress.set_option("quirk", "")
    Dependency.objects.update(probe_at=scenario.job(0).created_at)
    scenario.run_out_the_retries()
    assert set(Job.objects.values_list("state", flat=True)) == {State.COMPLETED}


def test_a_notice_before_the_json_is_quoted_and_stops_nothing(scenario, wordpress, host):
    host("notice")
    job = scenario.run(article(1, tags="one"))
    [said] = [each for each in warnings_of(job) if "PHP" in each]
    assert (job.state, "is deprecated in theme.php on line 3" in said) == (State.COMPLETED, True)

    wordpress.sql("TRUNCATE wp_posts")  # Its 404 now comes with the status 200.
    job = scenario.run(article(1, body="New."))
    assert job.failure.message == "Someone has deleted this page on atlas."


def test_without_the_route_of_users_an_author_needs_an_id(scenario, wordpress, host):
    scenario.site |= {"authors": {"Staff": "3"}}
    host("no users")
    scenario.run(article(1, author="author"), article(2, author="Staff"))

    assert (scenario.job(1).state, scenario.job(2).state) == (State.COMPLETED, State.COMPLETED)
    assert any("atlas does not list its users" in each for each in warnings_of(scenario.job(1)))
    assert {post["slug"]: post["author"] for post in wordpress.posts()}["article-2"] == 3


def test_every_request_says_that_it_is_menderys(scenario, wordpress):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1))

    assert wordpress.proxy.agents == {"Mozilla/5.0 (compatible; Mendery)"}
