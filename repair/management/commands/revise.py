from repair.actions.revise import revise
from repair.management.job_command import REASON, JobCommand


class Command(JobCommand):
    help = "Open a new job on the page of a closed one."
    action = staticmethod(revise)
    keywords = {"task": {"metavar": "NAME", "required": False, "default": ""}, **REASON}
