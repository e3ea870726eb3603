from repair.actions.release import release
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Release the claim on a job."
    action = staticmethod(release)
    keywords = {}
