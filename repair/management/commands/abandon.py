from repair.actions.abandon import abandon
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Close a job without finishing it. Nothing is deleted."
    action = staticmethod(abandon)
