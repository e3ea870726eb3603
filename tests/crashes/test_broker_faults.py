import shutil
import signal

import pytest

from jobs.models import State
from tests.conftest import PASSWORD
from tests.crashes.conftest import states
from tests.support.pages import form_data, signed_in
from tests.support.scenario import town
from tests.support.waiting import until


def repair_in_the_console(console, job):
    """Every answer on the way comes within two seconds."""
    page = console.get(job.get_absolute_url())
    saved = console.post(page.url, data=form_data(page) | {"f-region": "Kent", "reason": "Known."})
    queue = console.get("/")

    assert [answer.status_code for answer in (page, saved, queue)] == [200, 302, 200]
    assert max(answer.elapsed.total_seconds() for answer in (page, saved, queue)) < 2


@pytest.mark.database("postgresql")  # The set-up that these brokers go with.
@pytest.mark.parametrize("broker", ["redis", "rabbitmq"], indirect=True)
def test_a_broker_that_is_silent_then_down_then_back_empty(scenario, mendery, broker, cms, editor):
    scenario.run(town(1, region=""), town(2, region=""))
    mendery.up()
    console = signed_in(mendery.web(), "editor", PASSWORD)
    console.get(scenario.job(1).get_absolute_url())  # Templates are compiled on first use.

    broker.signal(signal.SIGSTOP)  # The system goes on accepting its connections.
    repair_in_the_console(console, scenario.job(1))
    scenario.add(town(3))
    broker.signal(signal.SIGCONT)
    mendery.settle()

    broker.stop()
    repair_in_the_console(console, scenario.job(2))
    scenario.add(town(4))
    broker.start()
    mendery.settle()

    assert states() == {State.COMPLETED}
    assert cms.writes == {(key, 1): 1 for key in "1234"}


@pytest.mark.parametrize("broker", ["files"], indirect=True)
def test_message_files_that_are_wiped_or_garbled(scenario, mendery, broker, cms, editor):
    scenario.run(town(1, region=""))
    console = signed_in(mendery.web(), "editor", PASSWORD)
    console.get(scenario.job(1).get_absolute_url())
    repair_in_the_console(console, scenario.job(1))

    folder = scenario.home / ".private/broker"
    until(lambda: list(folder.glob("*.msg")), "the message")
    shutil.rmtree(folder)
    folder.mkdir()
    for number, content in enumerate(["", '{"body": "cut o', "[]", '{"properties": 1}']):
        (folder / f"{number}.mendery.msg").write_text(content)
    worker = mendery.up()
    mendery.settle()

    assert (states(), worker.popen.poll()) == ({State.COMPLETED}, None)
