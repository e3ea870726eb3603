from repair.actions.abandon import abandon
from repair.management.job_command import command_for

Command = command_for(abandon)
