from repair.actions.pause import pause
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Hold a job where it is."
    action = staticmethod(pause)
