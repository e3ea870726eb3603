"""Who answers for a job: the first whom its contract or its rule names, and who may repair it."""

from datetime import date

from jobs.accounts.models import User
from jobs.models import Job, sets
from jobs.planning.contract import contract_of
from jobs.policy.routing import routing_rule, why_excluded


def account_of(name: str) -> User | None:
    return sets.once(User, name, lambda: User.objects.filter(username=name).first())


def route(job: Job) -> None:
    """Give a job in repair to its rule's team or person."""
    rule = routing_rule(job)
    job.team, job.routed_to = (rule.team, rule.person) if rule else (None, None)
    adopt_terms(job)


def adopt_terms(job: Job) -> None:
    """Copy what lists filter on to the job's columns."""
    contract = contract_of(job)
    named = filter(None, map(account_of, named_owners(job, contract.owner)))
    job.owner = next((user for user in named if not why_excluded(user, job)), None)
    job.cluster, job.gates = contract.cluster, contract.gates
    job.due_on = date.fromisoformat(contract.due) if contract.due else None


def named_owners(job: Job, in_contract: str) -> list[str]:
    """List the names of those who would own the job, in order.

    A rule's person comes before the pipeline's owner, but not before a person's choice, even if
    that was nobody.
    """
    by_rule = str(job.routed_to or "")
    if "owner" not in job.terms:
        return list(filter(None, [by_rule, in_contract]))
    return list(filter(None, [in_contract, by_rule])) if in_contract else []
