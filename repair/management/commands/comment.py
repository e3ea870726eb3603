from repair.actions.comment import comment
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Add a comment to a job's timeline."
    action = staticmethod(comment)
    keywords = {"text": {"metavar": "TEXT"}}
