"""Checks and applies new terms of a contract."""

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import NotAllowed, Refusal, did_you_mean
from jobs.models import Job
from jobs.models.event import Change, changes_between
from jobs.pipelines.bound import current
from jobs.pipelines.contract_schema import Contract
from jobs.pipelines.explain import parse
from jobs.pipelines.gates import STANDARD_GATES
from jobs.planning.contract import RISKS, contract_of
from jobs.policy.owners import account_of, adopt_terms
from jobs.policy.priority import prioritise
from jobs.policy.routing import check_may_be_given
from jobs.values import Fields, stored_as


def known_gates(job: Job) -> list[str]:
    pipeline = current(job.pipeline).definition
    return list(dict.fromkeys([*STANDARD_GATES, *pipeline.gates, *pipeline.gate, *job.gates]))


def apply_terms(actor: Actor, job: Job, terms: Fields) -> list[Change]:
    """Change the job in memory. An editor can tighten a contract; loosening takes a lead."""
    before = contract_of(job)
    wanted = _checked(job, terms)
    changed = {term: value for term, value in wanted.items() if value != getattr(before, term)}
    asked = before.model_copy(update=changed)
    if "gates" in changed:
        # Those that came from the pipeline are this job's alone; a person's stay with the page.
        from_pipeline = set(job.gates) - set(job.terms.get("gates", []))
        job.gates = [gate for gate in job.gates if gate in asked.gates]
        changed["gates"] = [gate for gate in asked.gates if gate not in from_pipeline]
    job.terms = job.terms | changed
    after = contract_of(job)

    if loosened := _loosened(before, asked):
        if fixed := sorted(loosened - _loosened(before, after)):
            raise Refusal(f"The pipeline, or the page's risk, does not let you {fixed[0]}.")
        if not actor.can(Ability.MANAGE):
            raise NotAllowed(f"It takes a lead or an engineer to {min(loosened)}.")
    if changed.get("owner"):  # With the other terms in place, since rules go by the risk.
        _check_owner(job, after.owner)
    adopt_terms(job)
    prioritise(job)
    return changes_between(vars(before), vars(after))


def _checked(job: Job, terms: Fields) -> Fields:
    given = parse(Contract, stored_as(terms, "The assignment"))
    for gate in given.gates:
        if gate not in known_gates(job):
            raise Refusal(f"There is no gate “{gate}”.{did_you_mean(gate, known_gates(job))}")
    return given.model_dump(exclude_unset=True)


def _check_owner(job: Job, name: str) -> None:
    if (user := account_of(name)) is None:
        raise Refusal(f"There is no user “{name}”.", field="owner")
    check_may_be_given(user, job, field="owner")


def _loosened(old: Contract, new: Contract) -> set[str]:
    found = {f"drop the {gate} gate" for gate in old.gates if gate not in new.gates}
    found |= {f"allow the action {effect}" for effect in new.permitted - old.permitted}
    if RISKS.index(new.risk) < RISKS.index(old.risk):
        found.add("lower the risk")
    if old.publish_at and not (new.publish_at and new.publish_at >= old.publish_at):
        found.add("publish earlier")
    return found
