"""The programs in the docs, as written, with the package and with the client of release 0.1."""

import subprocess
import sys
import tomllib

import pytest

from jobs.accounts import tokens
from jobs.models import Job, State
from repair.actions.repair import repair
from tests.support.cms import SECRET
from tests.support.installation import ROOT
from tests.support.servers import free_port
from tests.support.team import Team
from tests.support.waiting import until
from tests.test_docs import blocks

FIRST, *MORE, BY_WEBHOOK = blocks("docs/elsewhere.md", "python")
OWN_APP = """import os
from celery import Celery
app = Celery("blog", broker=os.environ["BROKER_URL"])

@app.task
def enrich(post):
    return post["choices"]
"""
NOTIFY = """
@app.task
def notify(_):
    print("The buyer is told")
"""


@pytest.mark.database("sqlite")
def test_one_install_from_a_wheel_and_four_lines_bring_the_first_failure(mendery, redis, tmp_path):
    token, url = mendery.command("connect", "blog").stdout.strip(), mendery.web()
    team = Team(mendery, tmp_path, "blog", BROKER_URL=redis.url, MENDERY_TOKEN=token)
    team.env.pop("PYTHONPATH", None)
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"-d{tmp_path}"]
    subprocess.run(build, cwd=ROOT / "client", check=True)
    team.run("-m", "venv", "--without-pip", "env")
    pins, python = f"--constraint={ROOT}/constraints.txt", str(tmp_path / "env/bin/python")
    wheel = next(tmp_path.glob("*.whl"))
    team.run(
        "-m",
        "pip",
        f"--python={python}",
        "install",
        "-q",
        "--no-compile",
        pins,
        wheel,
        "celery[redis]",
        "packaging",
    )
    team.python = python
    team.run(
        "-c", "import importlib.util as u; assert not any(map(u.find_spec, ['jobs', 'django']))"
    )

    (tmp_path / "blog.py").write_text(OWN_APP + FIRST.replace("http://127.0.0.1:8000", url))
    team.worker()
    team.run("-c", "import blog; blog.enrich.delay({'id': 7, 'title': 'Lisbon by tram'})")
    job = until(Job.objects.first, "the failure")

    assert len([line for line in FIRST.splitlines() if line]) <= 5
    assert (job.page.key, job.page.title, job.in_repair) == ("Post 7", "Lisbon by tram", True)
    assert "KeyError: 'choices'" in job.failure.message
    (tmp_path / "more.py").write_text("\n".join(["from blog import *", *MORE]))
    team.run("more.py")


@pytest.mark.parametrize("client", ["tests/released/0.1-client", "client"])
def test_a_program_for_release_0_1_has_its_task_repaired(
    scenario, mendery, redis, lead, editor, client
):
    port = free_port()
    (scenario.home / "shop.py").write_text(BY_WEBHOOK + NOTIFY)
    document = tomllib.loads(blocks("docs/elsewhere.md", "toml")[0])
    document["site"]["shop"]["url"] = f"http://127.0.0.1:{port}/"
    scenario.configure(**document)
    mendery.env["MENDERY_SECRET_SHOP"] = SECRET
    mendery.up()
    env = {"PYTHONPATH": str(ROOT / client), "BROKER_URL": redis.url, "MENDERY_URL": mendery.web()}
    env |= {"MENDERY_TOKEN": tokens.issue(lead.user)[1], "MENDERY_WEBHOOK_SECRET": SECRET}
    team = Team(mendery, scenario.home, "shop", PYTHONDONTWRITEBYTECODE="1", **env)
    receiver = team.spawn("gunicorn", "shop:receiver", f"-b127.0.0.1:{port}", "--no-control-socket")
    worker = team.worker("--pool=solo")
    receiver.says("Booting worker")

    team.run("-c", "from shop import *; (set_price.s('A1', -5).set(task_id='t1') | notify.s())()")
    job = until(Job.objects.first, "the failure to be reported")
    assert (job.page.key, job.state) == ("t1", State.NEEDS_MANUAL_REPAIR)
    assert (job.failure.message, job.failure.fields) == ("A price must be above zero.", ["price"])

    repair(editor, job, values={"price": "12"}, reason="Because.")
    until(Job.objects.filter(state=State.COMPLETED).exists, "the task to succeed")
    assert worker.says("A1 now costs 12")
    assert ("The buyer is told" in worker.log.read_text()) == (client == "client")
