from repair.actions.block import block
from repair.management.job_command import JobCommand


class Command(JobCommand):
    help = "Block a job until someone unblocks it."
    action = staticmethod(block)
