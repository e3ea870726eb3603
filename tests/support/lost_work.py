from contextlib import contextmanager

from django.db import transaction

from jobs.accounts.actors import COMMAND_LINE
from repair.operations.backups.restoring import doubt_the_sites


@contextmanager
def lost_in_a_restore():
    """The sites keep what the block does to them, and the database does not."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    doubt_the_sites(COMMAND_LINE)
