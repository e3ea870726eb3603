from repair.actions.hand_over import hand_over
from repair.management.job_command import REASON, JobCommand


class Command(JobCommand):
    help = "Hand a job to a colleague."
    action = staticmethod(hand_over)
    keywords = {"to": {"metavar": "USER"}, **REASON}
