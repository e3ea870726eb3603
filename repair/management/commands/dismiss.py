from repair.actions.dismiss import dismiss
from repair.management.job_command import REASON, JobCommand


class Command(JobCommand):
    help = "Keep a finding on a live page quiet until it changes."
    action = staticmethod(dismiss)
    keywords = {"code": {"metavar": "CODE"}, **REASON}
