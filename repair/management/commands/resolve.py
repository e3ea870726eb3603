from repair.actions.resolve_conflict import resolve_conflict
from repair.management.job_command import command_for

Command = command_for(resolve_conflict)
