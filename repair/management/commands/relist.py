from repair.actions.hide import restore
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Restore a page that was unlisted or withdrawn."
    action = staticmethod(restore)
