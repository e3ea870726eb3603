"""Random actions and faults, in any order, with the promises checked after each."""

import shutil
from contextlib import suppress

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from config.passes import UPKEEP
from jobs.connectors.static import StaticSite
from jobs.connectors.webhook import WebhookSite
from jobs.engine.rescue import rescue_lost_jobs
from jobs.engine.worker_loop import WorkerLoop
from jobs.errors import Refusal
from jobs.models import Attempt, Dependency, Event, Job, Override, Page, Scope, State, WriteIntent
from jobs.planning.plan import Plan
from jobs.sdk import StepError
from repair.actions.abandon import abandon
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.resume import resume
from repair.actions.roll_back import roll_back
from tests.support.scenario import town

pytestmark = pytest.mark.usefixtures("watching")

KEYS = st.sampled_from(["1", "2", "3"])
EDITS = st.sampled_from(
    [
        *({}, {"path": "/a/"}, {"path": "/b/"}, {"path": "/deal/"}, {"region": "Fixed"}),
        *({"title": "Edited"}, {"title": "{{ bad }}"}, {"robots": "noindex"}, {"robots": "all"}),
    ]
)
MOMENTS = st.sampled_from(["before the write", "after the write"])
TROUBLES = st.sampled_from(
    ["die", "be rescued", "time out", "edit", "pause", "abandon", "withdraw"]
)


class Died(KeyboardInterrupt):
    """Passes through the engine unrecorded, as a kill would."""


class Newsroom(RuleBasedStateMachine):
    def __init__(self, scenario, cms, editor, troubles):
        super().__init__()
        self.scenario, self.cms, self.editor, self.troubles = scenario, cms, editor, troubles
        self.savepoint = transaction.savepoint()
        scenario.forget_pipelines()
        shutil.rmtree(scenario.folder, ignore_errors=True)
        for leftover in (cms.pages, cms.writes, troubles):
            leftover.clear()
        self.evidence, self.fixes, self.keys = {}, {}, set()
        scenario.apply(retry={"retries": 1})
        for key in "123":
            self.import_row(key, "Deal" if key != "3" else "Dover", f"County {key}")

    def teardown(self):
        try:
            self.troubles.clear()
            self.come_to_rest()
        finally:
            transaction.savepoint_rollback(self.savepoint)

    @rule(key=KEYS, name=st.sampled_from(["Deal", "Dover"]), region=st.sampled_from(["", "A", "B"]))
    def import_row(self, key, name, region):
        self.scenario.add(town(key, name, region))
        self.keys.add(key)

    @rule(key=KEYS, values=EDITS, rerun=st.sampled_from([None, *Scope]))
    def edit(self, key, values, rerun):
        job = self.scenario.job(key)
        with suppress(Refusal):
            repair(self.editor, job, values=values, rerun=rerun, reason="Edit.")
            edited = job.events.filter(action="edited").order_by("id").last()
            self.fixes |= {(key, c["field"]): c["new"] for c in (edited.changes if edited else [])}

    @rule(key=KEYS, action=st.sampled_from([pause, resume, abandon]))
    def decide(self, key, action):
        with suppress(Refusal):
            action(self.editor, self.scenario.job(key), reason="Decided.")

    @rule(key=KEYS, action=st.sampled_from([unlist, withdraw, restore, roll_back]))
    def change_what_is_live(self, key, action):
        with suppress(Refusal):
            action(self.editor, self.scenario.job(key), reason="Decided.")
            if action is roll_back:  # It is a later fix.
                self.fixes = {fix: value for fix, value in self.fixes.items() if fix[0] != key}

    @rule()
    def work(self):
        Job.objects.exclude(due_at=None).update(due_at=timezone.now())
        with WorkerLoop() as loop, suppress(Died):
            loop.run_job()

    @rule(moment=MOMENTS, trouble=TROUBLES, values=EDITS)
    def work_into_trouble(self, moment, trouble, values):
        self.troubles[moment] = lambda key: self.strike(key, trouble, values)
        self.work()
        self.troubles.clear()

    def strike(self, key, trouble, values):
        if trouble == "die":
            raise Died
        if trouble == "time out":
            raise StepError("timeout", "No answer.", uncertain=True)
        if trouble == "be rescued":
            self.scenario.expire_leases()
            rescue_lost_jobs()
        elif trouble == "edit":
            self.edit(key, values, None)
        else:
            self.decide(key, {"pause": pause, "abandon": abandon, "withdraw": withdraw}[trouble])

    @rule()
    def let_time_pass(self):
        self.scenario.expire_leases()
        WriteIntent.objects.update(check_at=timezone.now())
        Page.objects.exclude(hide_at=None).update(hide_at=timezone.now())
        Dependency.objects.exclude(probe_at=None).update(probe_at=timezone.now())
        for duty in UPKEEP:
            duty.run()

    @invariant()
    def no_job_is_lost_and_doctor_finds_nothing(self):
        assert set(Page.objects.values_list("key", flat=True)) == self.keys
        assert self.scenario.breaches() == []

    @invariant()
    def evidence_is_never_rewritten(self):
        rows = {("attempt", a["id"]): a for a in Attempt.objects.exclude(finished_at=None).values()}
        rows |= {("event", event["id"]): event for event in Event.objects.values()}
        assert self.evidence.items() <= rows.items()
        self.evidence = rows

    @invariant()
    def a_persons_fix_survives(self):
        for (key, field), value in self.fixes.items():
            assert Plan.load(self.scenario.job(key)).fields()[field] == value

    @invariant()
    def each_write_happens_once_and_passed_its_checks(self):
        assert set(self.cms.writes.values()) <= {1}
        texts = [page.get("title", "") + page.get("html", "") for page in self.cms.pages.values()]
        texts += [file.read_text() for file in self.scenario.folder.rglob("*.html")]
        assert not any("{{ bad }}" in text or "town in ." in text for text in texts)
        assert len({page["path"] for page in self.cms.pages.values()}) == len(self.cms.pages)

    @invariant()
    def the_sitemap_names_only_live_indexable_pages(self):
        for path in self.scenario.sitemap():
            assert "noindex" not in self.scenario.html(path)
            assert "http-equiv" not in self.scenario.html(path)

    def come_to_rest(self):
        """Once the faults stop, nothing stays stuck, and the site is as our records say."""
        for _ in range(3):
            self.let_time_pass()
            self.scenario.run_out_the_retries()
        assert not Job.objects.filter(state__in=[State.QUEUED, State.RUNNING]).exists()
        assert not WriteIntent.objects.exists()
        for asked in Override.objects.filter(field="_visibility"):
            assert (asked.page.visibility, asked.page.hide_at) == (asked.value, None)
        assert self.scenario.breaches() == []
        if self.scenario.site["kind"] == "webhook":
            live = Page.objects.exclude(live_revision=None).values_list("key", "live_revision")
            assert {p["key"]: p["revision"] for p in self.cms.pages.values()} == dict(live)


@pytest.mark.slow
@pytest.mark.parametrize("connector", [StaticSite, WebhookSite])
def test_the_promises_hold_whatever_happens(scenario, cms, editor, monkeypatch, request, connector):
    publish, troubles = connector.publish, {}

    def troubled(site, document, guard):
        troubles.pop("before the write", lambda key: None)(document.page_key)
        receipt = publish(site, document, guard)
        troubles.pop("after the write", lambda key: None)(document.page_key)
        return receipt

    monkeypatch.setattr(connector, "publish", troubled)
    cms.naive = True
    if connector is WebhookSite:
        scenario.use_webhook(cms)
    run_state_machine_as_test(
        lambda: Newsroom(scenario, cms, editor, troubles),
        settings=settings(
            max_examples=200 if request.config.getoption("soak") else 12,
            stateful_step_count=25,
            derandomize=True,
            phases=[Phase.generate],  # Shrinking a failure would take many minutes.
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
