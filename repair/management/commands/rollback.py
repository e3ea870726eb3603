from repair.actions.roll_back import roll_back
from repair.management.job_command import REASON, JobCommand


class Command(JobCommand):
    help = "Roll a job's page back to an earlier revision."
    action = staticmethod(roll_back)
    keywords = {"revision": {"type": int, "metavar": "N", "required": False}, **REASON}
