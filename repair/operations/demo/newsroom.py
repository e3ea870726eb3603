"""Reports what the client would for the chain in examples/newsroom. No such app is connected."""

from collections.abc import Callable
from dataclasses import replace

from jobs.accounts.actors import COMMAND_LINE, Actor
from jobs.content.reported import Chain
from jobs.models import Job, Pipeline
from jobs.values import Fields
from repair.actions.comment import comment
from repair.actions.repair import repair
from repair.actions.reporting import progress, reruns
from repair.actions.reporting.failures import Fault, report_failure
from repair.actions.reporting.successes import count_successes

DRAFT, ENRICH, PUBLISH = TASKS = [f"newsroom.tasks.{n}" for n in ("draft", "enrich", "publish")]
MISFILED = ["Gardens to see in May", "A weekend of walled gardens", "Snowdrop walks by train"]
NOT_CONNECTED = (
    "No Celery app is connected to the demo, so a re-run of this job waits. "
    "The project in examples/newsroom runs the same chain for real."
)


def report_failures(editor: Actor, lead: Actor, run_jobs: Callable[[], None]) -> None:
    pipeline = Pipeline.objects.get(name="demo-newsroom")
    count_successes(COMMAND_LINE, pipeline, {DRAFT: 140, ENRICH: 136, PUBLISH: 135})
    no_section = Fault(
        task=ENRICH,
        fields={"section": "tavel"},
        message="There is no section called “tavel”.",
        at_fault=["section"],
        place="ValidationError in enrich #4be1",
    )
    surprise = Fault(
        task=DRAFT,
        fields={"section": "food"},
        message="Draft stopped on an error that its code does not expect (KeyError: 'choices').",
        code="task_error",
        place="KeyError in draft #09c7",
    )
    failures = [*((title, no_section) for title in MISFILED), ("Cooking with sorrel", surprise)]
    first, *others = (_report(pipeline, n, *each) for n, each in enumerate(failures, 101))
    for job in others:
        comment(lead, job, text=NOT_CONNECTED)

    repair(editor, first, values={"section": "travel"}, reason="A typo in the section's name.")
    run_jobs()
    for message in reruns.collect(COMMAND_LINE, pipeline, most=1):
        ticket = message["ticket"]
        reruns.start(COMMAND_LINE, pipeline, ticket=ticket, by="the demo")
        for passed in (progress.Passed(ENRICH, 1), progress.Passed(PUBLISH, 2, last=True)):
            progress.report_passed(COMMAND_LINE, pipeline, ticket=ticket, passed=passed)


def _report(pipeline: Pipeline, number: int, title: str, fault: Fault) -> Job:
    fields: Fields = {"title": title, **fault.fields, "notes": "Go early.", "article_id": number}
    chain = Chain(
        steps=[[task] for task in TASKS],
        position=TASKS.index(fault.task),
        title=title,
        help={"section": "The name of a section, such as travel."},
        read_only=["article_id"],
        long=["notes"],
        hidden=["Api key"],
        record=f"Article {number}",
    )
    fault = replace(fault, fields=fields, chain=chain, resume="the demo")
    return report_failure(COMMAND_LINE, pipeline, key=chain.record, fault=fault)
