from repair.actions.revise import revise
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Open a new job on the page of a closed one."
    action = staticmethod(revise)
