from repair.actions.hide import withdraw
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Take a job's page off its site."
    action = staticmethod(withdraw)
