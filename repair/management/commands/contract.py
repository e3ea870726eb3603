from repair.actions.set_contract import set_contract
from repair.management.job_command import REASON, TERMS, JobCommand


class Command(JobCommand):
    help = "Change terms of a job's contract."
    action = staticmethod(set_contract)
    keywords = {"terms": TERMS, **REASON}
