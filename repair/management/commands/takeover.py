from repair.actions.take_over import take_over
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "As a lead, claim a job that someone else has."
    action = staticmethod(take_over)
