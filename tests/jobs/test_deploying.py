import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from jobs.accounts.actors import COMMAND_LINE
from jobs.engine.worker_loop import WorkerLoop
from jobs.errors import Refusal
from jobs.models import Alert, Dependency, Job, SiteStatus, State
from jobs.pipelines import toml
from jobs.pipelines.commands import COMMANDS
from jobs.publishing import deploys
from jobs.sdk.registry import STEPS
from jobs.steps.command import register_commands
from repair.actions.abandon import abandon
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.hold import hold
from repair.actions.pause import pause
from repair.actions.repair import repair
from tests.support.pages import text_of
from tests.support.programs import need
from tests.support.scenario import AS_GIVEN, STATIC, article

WHY = {"reason": "Because."}


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class Host:
    """A web server, and the folder that rsync fills for it."""

    def __init__(self, scenario, folder):
        self.scenario, self.parent, self.log = scenario, folder / "host", folder / "deploys"
        self.root = self.parent / "www"
        self.parent.mkdir()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=self.root))
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def get(self, path):
        reply = httpx.get(self.url + path)
        return reply.text if reply.status_code == 200 else None

    @property
    def deploys(self):
        return self.log.read_text().count("building file list")

    def fail_while(self, *rows):
        """Make the deploy fail, and run."""
        (self.parent / "closed").touch()
        with pytest.raises(Refusal, match="“Rsync” failed: No room"):
            self.scenario.run(*rows)

    def mend(self):
        (self.parent / "closed").unlink()
        self.scenario.run()


@pytest.fixture
def host(scenario, tmp_path_factory):
    host = Host(scenario, folder := tmp_path_factory.mktemp("host"))
    script = 'test -e "$1/closed" && echo No room >&2 && exit 1; shift; exec "$@"'
    rsync = [need("rsync"), "-rc", "--delete", f"--log-file={host.log}", "./", str(host.root)]
    command = {"run": ["sh", "-c", script, "sh", str(host.parent), *rsync], "label": "Rsync"}
    (folder / "commands.toml").write_text(toml.dumps({"command": {"push": command}}))
    register_commands(folder / "commands.toml")
    threading.Thread(target=host.server.serve_forever, args=(0.02,), daemon=True).start()
    scenario.site = STATIC | {"base_url": host.url, "deploy": "push", "read_back": True}
    scenario.site |= {"settle_seconds": 0.0}
    scenario.apply(**AS_GIVEN)
    yield host
    host.server.shutdown()
    host.server.server_close()
    del STEPS["push"], COMMANDS["push"]


def test_many_pages_go_in_one_deploy_and_their_sitemap_in_the_next(scenario, host):
    job = scenario.run(*map(article, range(5)))

    assert set(Job.objects.values_list("state", flat=True)) == {State.COMPLETED}
    assert (job.page.visibility, job.failures.count()) == ("published", 0)
    assert "Text 4." in host.get("/article-4/")
    assert host.get("/sitemap-1.xml").count("<loc>") == 5
    assert host.deploys < 5
    assert scenario.breaches() == []


def test_while_the_deploy_fails_no_screen_says_that_the_page_is_live(scenario, host, as_, lead):
    scenario.watching = True
    host.fail_while(article(1))

    job, client = scenario.job(1), as_(lead)
    assert (job.state, job.page.visibility, job.retries) == (State.RETRY_WAIT, "draft", 0)
    on_job = text_of(client.get(job.get_absolute_url()), "#status")
    assert "It is written to the folder, but the deploy has failed." in on_job
    assert "Is the page live? Not known: the deploy that failed" in on_job
    assert "Never live Not known" in text_of(client.get(job.page.get_absolute_url()), "#status")
    assert "not live" in text_of(client.get("/jobs/"), ".row")
    assert "0 of 1 live" in text_of(client.get("/sites/"))
    assert "It has not succeeded yet." in text_of(client.get("/sites/atlas/"))
    waits = "Its jobs wait, and go on by themselves when it answers again."
    banner = f"Deploy of atlas is on hold. {waits} “Rsync” failed: No room"
    assert banner in text_of(client.get("/"), "body")
    assert Alert.objects.filter(message__startswith="Deploy of atlas is on hold.").exists()
    assert not (scenario.folder / "sitemap.xml").exists()

    host.mend()
    assert "The page is live." in text_of(client.get(job.get_absolute_url()), "#status")
    assert not Dependency.objects.exclude(held_at=None).exists()


def test_a_deploy_that_began_before_a_write_does_not_confirm_it(scenario, host, monkeypatch):
    scenario.run(article(1))
    SiteStatus.want_deploy(scenario.page(1).site_id)
    run = deploys._run

    def a_page_is_written_meanwhile(site, command):
        run(site, command)
        scenario.add(article(2))
        with WorkerLoop() as loop:
            loop.run_due(5)

    with monkeypatch.context() as patched:
        patched.setattr(deploys, "_run", a_page_is_written_meanwhile)
        assert (deploys.deploy_sites(), deploys.confirm_deployed()) == (1, 0)
    assert (scenario.page(2).visibility, host.get("/article-2/")) == ("draft", None)

    scenario.run()
    assert "Text 2." in host.get("/article-2/")


@pytest.mark.parametrize("stop", [abandon, pause])
def test_work_that_is_stopped_while_the_deploy_fails_never_goes_live(scenario, host, editor, stop):
    scenario.run(article(1))
    scenario.add(article(1, body="Wrong."), article(2))
    repair(editor, scenario.job(1), values={"path": "/moved/"}, **WHY)
    host.fail_while()
    for key in (1, 2):
        stop(editor, scenario.job(key), **WHY)
    host.mend()

    assert "Text 1." in host.get("/article-1/")
    assert not any("Article" in (host.get(path) or "") for path in ("/moved/", "/article-2/"))
    assert host.get("/sitemap-1.xml").count("/article-") == 1
    assert (scenario.page(1).live_revision, scenario.page(2).visibility) == (1, "draft")
    assert scenario.breaches() == []


def test_a_correction_made_while_the_deploy_fails_is_all_that_goes_live(scenario, host):
    host.fail_while(article(1, body="Wrong."))
    host.fail_while(article(1, body="Right."))
    repair(COMMAND_LINE, scenario.job(1), **WHY)
    host.mend()

    assert "Right." in host.get("/article-1/")
    assert scenario.job(1).events.filter(action="published").count() == 1


def test_a_withdrawal_counts_only_once_it_is_deployed_and_goes_ahead_of_an_update(
    scenario, host, editor, as_
):
    scenario.run(article(1))
    host.fail_while(article(1, body="New."))
    job = scenario.job(1)
    assert "Not known: the deploy that failed" in text_of(
        as_(editor).get(job.get_absolute_url()), "#status"
    )
    withdraw(editor, job, **WHY)
    host.fail_while()
    assert (scenario.page(1).visibility, "Text 1." in host.get("/article-1/")) == (
        "published",
        True,
    )

    host.mend()
    assert (scenario.page(1).visibility, scenario.job(1).state) == ("withdrawn", State.COMPLETED)
    assert "Article 1" not in (host.get("/article-1/") or "")

    restore(editor, job, **WHY)
    scenario.run()
    unlist(editor, job, **WHY)
    scenario.run()
    assert scenario.page(1).visibility == "unlisted"
    assert "New." in host.get("/article-1/")
    assert 'content="noindex' in host.get("/article-1/")


def test_a_deploy_that_does_not_reach_the_real_address_is_not_done(scenario, host):
    scenario.run(article(1))
    COMMANDS["push"] = COMMANDS["push"].model_copy(update={"run": ["true"]})
    job = scenario.run(article(1, title="Renamed"))

    assert job.code == "live_page_faulty"


def test_a_site_that_an_engineer_holds_is_not_deployed(scenario, host, engineer):
    host.fail_while(article(1))
    hold(engineer, Dependency.objects.get(name="atlas"), **WHY)
    (host.parent / "closed").unlink()
    deploys.try_failed_at_once()

    assert (deploys.deploy_sites(), host.get("/article-1/")) == (0, None)


def test_a_deploy_is_stopped_at_its_time_limit(scenario, host):
    changes = {"run": ["sleep", "60"], "time_limit": 0.05}
    COMMANDS["push"] = COMMANDS["push"].model_copy(update=changes)
    with pytest.raises(Refusal, match="was stopped at its limit of"):
        scenario.run(article(1))


def test_a_site_can_name_only_a_command_of_the_servers(scenario, host):
    scenario.site |= {"deploy": "pushh"}
    with pytest.raises(Refusal, match="Did you mean “push”"):
        scenario.apply(**AS_GIVEN)


def test_with_no_deploy_screens_name_the_folder(scenario, as_, editor):
    scenario.apply(**AS_GIVEN)
    job, client = scenario.run(article(1)), as_(editor)

    assert (job.state, job.page.visibility) == (State.COMPLETED, "published")
    for address in (job.get_absolute_url(), job.page.get_absolute_url()):
        said = text_of(client.get(address), "#status")
        assert "written to the folder" in said.lower()
        assert str(scenario.folder) in said
        assert " live" not in said.lower()
