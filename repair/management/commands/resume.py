from repair.actions.resume import resume
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Let a paused job go on."
    action = staticmethod(resume)
