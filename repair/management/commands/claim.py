from repair.actions.claim import claim
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Claim a job, so that nobody else changes it."
    action = staticmethod(claim)
    keywords = {}
