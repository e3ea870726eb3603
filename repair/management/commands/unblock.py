from repair.actions.unblock import unblock
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Let a blocked job go on."
    action = staticmethod(unblock)
