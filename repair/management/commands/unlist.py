from repair.actions.hide import unlist
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Keep a job's page live, but out of search engines."
    action = staticmethod(unlist)
