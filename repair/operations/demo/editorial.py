"""Takes the demo's articles through the real actions, each as far as its own stage."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import time_machine
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.models import Decision, Job, Pipeline, Scope
from jobs.pipelines import toml
from jobs.values import Fields
from repair.actions.accept import accept
from repair.actions.accept_replacement import accept_replacement
from repair.actions.attach import attach
from repair.actions.block import block
from repair.actions.propose import propose
from repair.actions.repair import repair
from repair.actions.reply import reply
from repair.actions.review import Comment, review


def fill_the_board(
    editor: Actor, reviewer: Actor, lead: Actor, run_jobs: Callable[[], None]
) -> None:
    pipeline = Pipeline.objects.get(name="demo-advice")
    articles = toml.read(Path(__file__).with_name("advice.toml"))["article"]
    morning = timezone.now() - timedelta(hours=4)
    with time_machine.travel(morning):
        jobs = [_write(editor, lead, pipeline, article) for article in articles]
        run_jobs()
    for number, (job, article) in enumerate(zip(jobs, articles, strict=True)):
        with time_machine.travel(morning + number * timedelta(minutes=13)):
            _review(reviewer, job, article)
    run_jobs()
    for job, article in zip(jobs, articles, strict=True):
        if article.get("final_approval"):
            review(lead, job, Decision.APPROVE)
        if edit := article.get("edit_after_approval"):
            repair(editor, job, values=edit["values"], reason=edit["reason"])
        if answer := article.get("answer"):
            _answer(editor, job, answer)


def _write(editor: Actor, lead: Actor, pipeline: Pipeline, article: Fields) -> Job:
    terms = dict(article["terms"])
    if days := article.get("publish_in_days"):
        terms["publish_after"] = f"{timezone.now() + timedelta(days=days):%Y-%m-%d}T08:00Z"
    job = propose(editor, pipeline, title=article["title"], terms=terms)
    if article.get("accepted", True):
        accept(lead, job, reason="Readers keep asking about this.")
    if written := {name: article[name] for name in ("brief", "body") if name in article}:
        rerun = Scope.ONWARD if article.get("sent", "body" in written) else None
        repair(editor, job, values=written, rerun=rerun, reason="A first version.")
    if addition := article.get("lead_adds"):
        repair(lead, job, values={"body": f"{article['body']} {addition}"}, reason="A warning.")
        repair(editor, job, values={"title": f"{article['title']}?"}, reason="It is a question.")
    if notes := article.get("trial_notes"):
        attach(editor, job, title="Trial notes", file_name="trial-notes.txt", file=notes.encode())
    if reason := article.get("blocked"):
        block(lead, job, reason=reason)
    return job


def _review(reviewer: Actor, job: Job, article: Fields) -> None:
    if gates := article.get("approved"):
        review(reviewer, job, Decision.APPROVE, gates=gates)
    if changes := article.get("changes"):
        review(reviewer, job, Decision.CHANGES, comments=[Comment(**each) for each in changes])
    if note := article.get("rejected"):
        review(reviewer, job, Decision.REJECT, note=note)


def _answer(editor: Actor, job: Job, answer: str) -> None:
    for thread in job.threads.order_by("id"):
        if thread.replacement is None:
            reply(editor, job, thread=thread.pk, text=answer)
        else:
            accept_replacement(editor, job, thread=thread.pk)
    repair(editor, job, reason="Dealt with the comments.")
