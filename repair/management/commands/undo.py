from repair.actions.undo import undo
from repair.management.job_command import REASON, JobCommand


class Command(JobCommand):
    help = "Undo an edit, by a new one."
    action = staticmethod(undo)
    keywords = {
        "event": {"type": int, "help": "the id of the edit, from: mendery job --json"},
        **REASON,
    }
