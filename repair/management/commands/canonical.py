from repair.actions.make_canonical import make_canonical
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Publish a duplicate unlisted, naming the original."
    action = staticmethod(make_canonical)
