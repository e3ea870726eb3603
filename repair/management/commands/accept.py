from repair.actions.accept import accept
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Accept a proposed job."
    action = staticmethod(accept)
