from repair.actions.resolve_conflict import Choice, resolve_conflict
from repair.management.job_command import REASON, JobCommand


class Command(JobCommand):
    help = "Keep, overwrite or adopt the post that is in a job's way."
    action = staticmethod(resolve_conflict)
    keywords = {"choice": {"choices": list(map(str, Choice))}, **REASON}
