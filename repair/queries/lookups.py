"""Finds what a command or a request names, or says that there is none."""

from jobs.accounts.models import User
from jobs.errors import NotFound, Refusal, did_you_mean
from jobs.models import Alert, Batch, Channel, Dependency, Job, Pipeline, Site
from jobs.values import clean_text


def any_user_named(name: str) -> User:
    user = User.objects.filter(username=clean_text(name)).first()
    if user is None:
        raise Refusal(f"There is no user “{name}”.")
    return user


def user_named(name: str) -> User:
    if not (user := any_user_named(name)).is_active:
        raise Refusal(f"The account {name} is deactivated.")
    return user


def job_numbered(number: int) -> Job:
    if job := Job.objects.filter(pk=number).first():
        return job
    raise NotFound(f"There is no job {number}.")


def pipeline_named(name: str) -> Pipeline:
    if pipeline := Pipeline.objects.filter(name=clean_text(name)).first():
        return pipeline
    nearest = did_you_mean(name, Pipeline.objects.values_list("name", flat=True))
    raise NotFound(f"There is no pipeline “{name}”.{nearest or ' Load one with: mendery apply'}")


def dependency_named(name: str) -> Dependency:
    if dependency := Dependency.objects.filter(name=clean_text(name)).first():
        return dependency
    known = Dependency.objects.values_list("name", flat=True)
    raise NotFound(f"There is no dependency “{name}”.{did_you_mean(name, known)}")


def batch_numbered(number: int) -> Batch:
    if batch := Batch.objects.filter(pk=number).first():
        return batch
    raise NotFound(f"There is no batch {number}.")


def site_named(name: str) -> Site:
    if site := Site.objects.filter(name=clean_text(name)).first():
        return site
    known = Site.objects.values_list("name", flat=True)
    raise NotFound(f"There is no site “{name}”.{did_you_mean(name, known)}")


def alert_numbered(number: int) -> Alert:
    if alert := Alert.objects.filter(pk=number).first():
        return alert
    raise NotFound(f"There is no alert {number}.")


def channel_named(name: str) -> Channel:
    if channel := Channel.objects.filter(name=clean_text(name)).first():
        return channel
    known = Channel.objects.values_list("name", flat=True)
    raise NotFound(f"There is no channel “{name}”.{did_you_mean(name, known)}")
