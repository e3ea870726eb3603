"""Speaks to the API as the Celery client would, for the chain `draft | enrich | publish`."""

from uuid import uuid4

from django.test import Client

from jobs.accounts.actors import COMMAND_LINE
from jobs.models import Job
from repair.actions.connect import connect
from repair.actions.repair import repair

TASKS = ["blog.draft", "blog.enrich", "blog.publish"]


def call(position=1, fields=None, **chain):
    chain = {"steps": [[task] for task in TASKS], "position": position, "title": "Lisbon"} | chain
    fields = {"section": "tavel", "tone": "plain"} if fields is None else fields
    return {"task": TASKS[position], "fields": fields, "chain": chain, "resume": "kept-for-later"}


class Elsewhere:
    def __init__(self, scenario, name="blog"):
        self.scenario, self.name = scenario, name
        self.client = Client(HTTP_AUTHORIZATION=f"Bearer {connect(COMMAND_LINE, name)}")

    def post(self, route, **body):
        address = f"/api/v1/pipelines/{self.name}/{route}"
        return self.client.post(address, body, content_type="application/json")

    def report(self, **body):
        reply = self.post(
            "reports", **{"key": "Article 1", "id": uuid4().hex, "failure": None} | body
        )
        assert reply.status_code == 200, reply.text
        return Job.objects.get(pk=reply.json()["id"])

    def fails(self, task=None, key="Article 1", ticket="", **more):
        said = {"message": "No such section.", "at_fault": ["section"]} | more
        return self.report(key=key, ticket=ticket, failure=(task or call()) | said)

    def passes(self, ticket, position, **more):
        passed = {"task": TASKS[position], "position": position, "last": position == 2} | more
        return self.report(ticket=ticket, passed=passed)

    def collect(self):
        self.scenario.run()
        return self.post("reruns/collect").json()["items"]

    def start(self, ticket, by="a worker"):
        return self.post("reruns/start", ticket=ticket, by=by).status_code

    def started(self, actor, job=None, scope="onward", **values):
        """Repair a job, and return it with the message of its re-run, which has started."""
        job = repair(actor, job or self.fails(), values=values, rerun=scope, reason="Because.")
        [message] = self.collect()
        assert self.start(message["ticket"]) == 200
        return Job.objects.get(pk=job.pk), message
