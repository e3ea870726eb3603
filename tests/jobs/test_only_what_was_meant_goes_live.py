"""People change their minds in any order, and the site is held against a model of what they meant.

Every edit and every imported value is a word of its own, so each word on the site can be traced.
"""

import re
import shutil
import sys
from contextlib import suppress
from itertools import count

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from jobs.connectors.static import StaticSite
from jobs.engine.worker_loop import WorkerLoop
from jobs.errors import Refusal
from jobs.models import (
    Action,
    Batch,
    BatchItem,
    Decision,
    Event,
    Job,
    Override,
    Page,
    Reservation,
    Stage,
    State,
)
from jobs.models.blob import unpack
from jobs.publishing import reservations
from jobs.sdk import StepError
from repair.actions.abandon import abandon
from repair.actions.accept import accept
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.pick_up import pick_up
from repair.actions.repair import repair
from repair.actions.review import review
from repair.actions.revise import revise
from repair.actions.roll_back import roll_back
from repair.actions.take_url import take_url
from repair.batches.preview import preview_undo
from repair.batches.steer import cancel_batch, start_batch
from tests.support import passes
from tests.support.batches import checked, fresh, started
from tests.support.intent import FIELDS, Intent
from tests.support.scenario import AS_GIVEN, with_step

WHY = {"reason": "Because."}
WORD = re.compile(r"(?<!-)zq\d+p\d")  # A page that gives up its URL may get a word into the next.
PATHS = {"1": "/a/", "2": "/b/", "3": "/a/"}  # The third wants the URL of the first.
KEYS = st.sampled_from(["1", "1", "2", "3"])
FIELD = st.sampled_from(FIELDS)
PLACES = st.sampled_from(
    [{"path": path} for path in ("/a/", "/b/", "/c/", "/A/")] + [{"aliases": "/c/"}]
)
AT_ONCE = st.booleans()


def one_of(data, choices):
    """The same steps may leave another number of revisions, which a strategy must not depend on."""
    return choices[data.draw(st.integers(0, 59)) % len(choices)]


class Newsroom(RuleBasedStateMachine):
    def __init__(self, scenario, people, script, site):
        super().__init__()
        self.scenario, self.script = scenario, script
        self.editor, self.lead, self.reviewer = people
        self.savepoint, site["writes"] = transaction.savepoint(), self.write
        scenario.forget_pipelines()
        shutil.rmtree(scenario.folder, ignore_errors=True)
        self.meant, self.open, self.numbers = {key: Intent() for key in PATHS}, {}, count()
        self.batches, self.applied, self.replaced = {}, set(), {}
        self.by_a_worker, self.in_mid_write, self.wrong_writes = False, False, []

    @initialize(gated=st.sampled_from([False, False, True]))
    def begin(self, gated):
        self.pipeline = AS_GIVEN | {
            "gates": ["approval"] * gated,
            "steps": with_step("scripted_each_run", before="verify"),
        }
        self.scenario.apply(**self.pipeline)
        for key, meant in self.meant.items():
            meant.import_words({name: self.word(key) for name in FIELDS})
        self.scenario.add(*map(self.row, PATHS))
        self.come_to_rest(approving=True)

    # What people do.

    @rule(key=KEYS, names=st.sets(FIELD), hold=st.booleans(), at_once=AT_ONCE)
    def import_row(self, key, names, hold, at_once):
        self.meant[key].import_words({name: self.word(key) for name in sorted(names)})
        self.scenario.add(self.row(key), hold=hold)
        self.then(at_once)

    @rule(
        key=KEYS,
        name=FIELD,
        reset=st.sampled_from([False, False, True]),
        send=st.booleans(),
        at_once=AT_ONCE,
    )
    def edit(self, key, name, reset, send, at_once):
        word = self.word(key)
        with suppress(Refusal):
            change = {"resets": [name]} if reset else {"values": {name: word}}
            repair(self.editor, self.opened(key), rerun="onward" if send else None, **change, **WHY)
            edits = self.meant[key].working.edits
            edits.pop(name, None) if reset else edits.update({name: word})
        self.then(at_once)

    @rule(key=KEYS, values=PLACES, send=st.booleans(), at_once=AT_ONCE)
    def move(self, key, values, send, at_once):
        with suppress(Refusal):
            repair(
                self.editor,
                self.opened(key),
                values=values,
                rerun="onward" if send else None,
                **WHY,
            )
        self.then(at_once)

    @precondition(lambda self: self.open)
    @rule(
        data=st.data(),
        how=st.sampled_from(
            ["abandon", "abandon", "keep the source", "send", "approve", "reject", "take the URL"]
        ),
        at_once=AT_ONCE,
    )
    def decide(self, data, how, at_once):
        key = one_of(data, sorted(self.open))
        job = self.scenario.job(key)
        with suppress(Refusal):
            if how in ("approve", "reject"):
                review(self.reviewer, job, Decision(how), note="So.")
            elif how == "send":
                repair(self.editor, self.opened(key), **WHY)
            elif how == "take the URL":
                take_url(self.lead, job, **WHY)
            else:
                abandon(self.editor, job, keep_source=how != "abandon", **WHY)
                self.follow()
                if how != "abandon":
                    self.meant[key].pick_up(job.pk, only_source=True)
        self.then(at_once)

    @precondition(lambda self: any(meant.aside for meant in self.meant.values()))
    @rule(data=st.data())
    def pick_up(self, data):
        key, job = one_of(data, [(k, job) for k, m in self.meant.items() for job in m.aside])
        with suppress(Refusal):
            pick_up(self.editor, Job.objects.get(pk=job), **WHY)
            self.meant[key].pick_up(job)
            self.note_pins(key)
        self.then(at_once=False)

    @rule(key=KEYS, action=st.sampled_from([unlist, withdraw]), at_once=AT_ONCE)
    def hide(self, key, action, at_once):
        with suppress(Refusal):
            action(self.editor, self.scenario.job(key), **WHY)
            self.meant[key].hide(str(action.event))
        self.then(at_once)

    @rule(data=st.data(), restoring=st.booleans(), set_aside=st.booleans(), at_once=AT_ONCE)
    def restore_or_roll_back(self, data, restoring, set_aside, at_once):
        able = [
            k
            for k, m in self.meant.items()
            if (m.working.hidden if restoring else len(m.published) > 1)
        ]
        key = one_of(data, able or ["1"])
        meant, job = self.meant[key], self.scenario.job(key)
        revision = one_of(data, list(meant.published) or [1])
        with suppress(Refusal):
            if restoring:
                restore(self.lead, job, set_aside=set_aside, **WHY)
            else:
                roll_back(self.lead, job, revision=revision, set_aside=set_aside, **WHY)
            self.follow()
            assert meant.working.words == meant.accepted.words, "It took open work along."
            if restoring:
                meant.working.hidden = ""
            else:
                meant.working.edits |= {
                    n: word or "" for n, word in meant.published[revision].items()
                }
                self.note_pins(key)
        self.then(at_once)

    @rule(key=KEYS, spoilt=st.booleans())
    def recheck(self, key, spoilt):
        page, marks = self.scenario.page(key), ['content="index, follow"', 'content="noindex"']
        if page.is_live and marks[not spoilt] in self.scenario.html(page.path):
            self.scenario.tamper(page.path, marks[not spoilt], marks[spoilt])
        self.scenario.recheck()
        self.then(at_once=False)

    @rule(name=st.sampled_from([*FIELDS, "path", "refresh_links"]), at_once=AT_ONCE)
    def batch(self, name, at_once):
        word = self.word("")
        with suppress(Refusal):
            if name == "refresh_links":
                batch = started(self.editor, name, {"list": "pages"})
            else:
                template = "/moved/{{ id }}/" if name == "path" else word + "{{ id }}"
                batch = started(
                    self.editor, "edit", {"list": "pages"}, field=name, template=template
                )
            self.batches[batch.pk] = name, word
        self.then(at_once)

    @precondition(lambda self: self.batches)
    @rule(data=st.data(), take_back=st.booleans(), at_once=AT_ONCE)
    def undo(self, data, take_back, at_once):
        batch = Batch.objects.get(pk=one_of(data, sorted(self.batches)))
        with suppress(Refusal):
            cancel_batch(self.editor, batch, **WHY)
        with suppress(Refusal):
            start_batch(
                self.editor,
                checked(preview_undo(self.editor, fresh(batch), take_back=take_back, **WHY)),
            )
        self.then(at_once)

    # What Mendery does.

    @rule(trouble=st.sampled_from(["", "fail after publishing", "abandon in mid-write"]))
    def work(self, trouble):
        if trouble == "fail after publishing":
            self.script.append(StepError("too_long", "No.", field="body"))
        self.in_mid_write = trouble == "abandon in mid-write"
        self.run_one_job()
        self.script.clear()
        self.in_mid_write = False

    def run_one_job(self):
        Job.objects.exclude(due_at=None).update(due_at=timezone.now())
        self.by_a_worker = True
        ran = WorkerLoop().run_job()
        self.by_a_worker = False
        self.follow()
        return ran

    def run_the_passes(self):
        did = 0
        for duty in passes.needed(watching=False):
            if duty.awaited and (done := duty.run()):
                did += done
                self.follow()
        return did

    def then(self, at_once):
        self.follow()
        if at_once:
            self.come_to_rest()

    def come_to_rest(self, *, approving=False):
        for _ in range(40):
            while self.run_one_job():
                pass
            waiting = list(Job.objects.filter(state=State.AWAITING_REVIEW)) if approving else []
            for job in waiting:
                review(self.reviewer, job, Decision.APPROVE)
            if not (self.run_the_passes() or waiting):
                return
        pytest.fail("It never comes to rest.")

    def write(self, publish, site, document, guard):
        """Stand between Mendery and the site, and hold each write against what was meant."""
        key, content = document.page_key, document.content
        meant, others = self.meant[key], self.files_of_others(key)
        words = dict(
            zip(FIELDS, map(word_in, (content.title, content.html, content.author)), strict=True)
        )
        is_the_jobs = self.by_a_worker and not content.withdrawn
        self.check(
            words
            == (
                {n: w or None for n, w in meant.working.words.items()}
                if is_the_jobs
                else meant.live
            ),
            document,
        )
        self.check(content.withdrawn == (meant.working.hidden == "withdrawn"), document)

        receipt = publish(site, document, guard)

        self.check(self.files_of_others(key) == others, document)
        if not content.withdrawn:
            meant.published[document.revision] = words
        if is_the_jobs:
            hidden = meant.accepted.hidden
            meant.accept()
            if self.in_mid_write:
                meant.accepted.hidden = hidden  # The page can still be hidden again.
                abandon(self.editor, self.scenario.job(key), **WHY)
        return receipt

    def check(self, holds, document):
        """Keep a breach for the invariant, since the engine would take it for a step's failure."""
        if not holds:
            self.wrong_writes.append(
                (document.page_key, document.content, repr(self.meant[document.page_key]))
            )

    # Keeping the model up to date.

    def follow(self):
        """Tell the model which jobs have closed, and which items the batches have reached."""
        jobs = Job.objects.filter(pk__in=self.open.values()).exclude(closed_at=None)
        for key, job, state in jobs.values_list("page__key", "id", "state"):
            meant = self.meant[key]
            if state == State.ABANDONED:
                meant.set_aside(job)
            else:
                meant.accept()
                is_out = meant.live == {n: w or None for n, w in meant.accepted.words.items()}
                assert is_out or meant.accepted.hidden == "withdrawn", "It says Done, and is not."
        self.open = dict(Job.objects.open().values_list("page__key", "id"))
        items = BatchItem.objects.exclude(applied_at=None).exclude(pk__in=self.applied)
        for item in (
            items.select_related("batch", "job__page").order_by("applied_at")
            if self.batches
            else ()
        ):
            self.applied.add(item.pk)
            (self.follow_undo if item.batch.action == "undo" else self.follow_edit)(item)

    def follow_edit(self, item):
        key, (name, word) = item.job.page.key, self.batches.get(item.batch_id, ("", ""))
        if name in FIELDS:
            edits = self.meant[key].working.edits
            self.replaced[item.batch_id, key], edits[name] = edits.get(name), word + key

    def follow_undo(self, item):
        key, undone = item.job.page.key, item.batch.arguments["batch"]
        meant, (name, word) = self.meant[key], self.batches[undone]
        events = {
            each.action: each for each in Event.objects.filter(batch=item.batch, job__page__key=key)
        }
        if meant.working.edits.get(name) == word + key and Action.EDITED in events:
            del meant.working.edits[name]
            if (before := self.replaced[undone, key]) is not None:
                meant.working.edits[name] = before
        if Action.WITHDRAWN in events:
            meant.hide("withdrawn")
        if back := events.get(Action.ROLLED_BACK):
            meant.working.edits |= {
                n: w or "" for n, w in meant.published[back.detail["revision"]].items()
            }
        self.note_pins(key)

    def note_pins(self, key):
        """An edit that only repeats the source may be left out. Both are what was meant."""
        working = self.meant[key].working
        pinned = set(Override.objects.filter(page__key=key).values_list("field", flat=True))
        for name, word in list(working.edits.items()):
            if (word or None) == working.source.get(name) and name not in pinned:
                del working.edits[name]

    # The promises.

    @invariant()
    def each_write_was_meant_and_touched_only_its_own_page(self):
        assert self.wrong_writes == []

    @invariant()
    def no_word_that_was_not_meant_is_on_the_site(self):
        on_the_site = {
            w for f in self.scenario.folder.rglob("*.html") for w in WORD.findall(f.read_text())
        }
        assert on_the_site <= {
            word for meant in self.meant.values() for word in meant.ever_published
        }

    @invariant()
    def no_word_that_was_meant_is_lost(self):
        for page in Page.objects.prefetch_related("overrides"):
            meant = self.meant[page.key]
            held = unpack(page.source)[0] | {
                each.field: each.value for each in page.overrides.all()
            }
            assert {name: word_in(held.get(name)) for name in FIELDS} == {
                n: w or None for n, w in meant.working.words.items()
            }
            if page.is_live:
                assert set(WORD.findall(self.scenario.html(page.path))) == set(
                    meant.live.values()
                ) - {None}

    def teardown(self):
        """Drop all open work, and publish every page again: readers get just what was accepted."""
        try:
            if hasattr(self, "pipeline") and not sys.exc_info()[0]:
                self.finish()
        finally:
            transaction.savepoint_rollback(self.savepoint)

    def finish(self):
        self.come_to_rest()
        for job in Job.objects.open():
            abandon(self.lead, job, **WHY)
        self.then(at_once=True)
        self.scenario.apply(**self.pipeline, language="fr")
        with suppress(Refusal):
            started(self.editor, "roll_out", {"list": "pages"})
        self.come_to_rest(approving=True)

        self.each_write_was_meant_and_touched_only_its_own_page()
        self.no_word_that_was_not_meant_is_on_the_site()
        self.no_word_that_was_meant_is_lost()
        for page in Page.objects.exclude(live_revision=None):
            assert page.visibility == (self.meant[page.key].accepted.hidden or "published")
        assert self.scenario.breaches() == []

    # Small words.

    def word(self, key):
        return f"zq{next(self.numbers)}p{key}"

    def row(self, key):
        return {"id": key, "path": PATHS[key], **self.meant[key].row}

    def opened(self, key):
        job = self.scenario.job(key)
        job = job if job.is_open else revise(self.editor, job, **WHY)
        return accept(self.lead, job, **WHY) if job.parked_at == Stage.PROPOSED else job

    def files_of_others(self, key):
        held = (
            reservations.held().exclude(page__key=key).exclude(status=Reservation.Status.RESERVED)
        )
        files = (
            self.scenario.folder / path.strip("/") / "index.html"
            for path in held.exclude(path="").values_list("path", flat=True)
        )
        return {file: file.exists() and file.read_text() for file in files}


def word_in(text):
    return next(iter(WORD.findall(text or "")), None)


@pytest.mark.slow
def test_the_site_has_what_was_meant_and_nothing_else(
    scenario, editor, lead, reviewer, script, monkeypatch, request
):
    publish, site = StaticSite.publish, {}
    monkeypatch.setattr(StaticSite, "publish", lambda *given: site["writes"](publish, *given))

    @seed(request.config.getoption("soak_seed"))
    def newsroom():
        return Newsroom(scenario, (editor, lead, reviewer), script, site)

    run_state_machine_as_test(
        newsroom,
        settings=settings(
            max_examples=request.config.getoption("examples"),
            stateful_step_count=20,
            database=None,
            phases=[Phase.generate],  # Shrinking a failure would take many minutes.
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        ),
    )
