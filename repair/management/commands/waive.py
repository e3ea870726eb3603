from repair.actions.waive import waive
from repair.management.job_command import REASON, JobCommand


class Command(JobCommand):
    help = "Let a job past one check, where its pipeline allows."
    action = staticmethod(waive)
    keywords = {"code": {"metavar": "CODE"}, "field": {"metavar": "FIELD"}, **REASON}
