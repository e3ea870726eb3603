from repair.actions.take_url import take_url
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Give a job the URL that it wants, and move the page that has it."
    action = staticmethod(take_url)
