from repair.actions.resolve_thread import resolve_thread
from repair.management.job_command import command_for

Command = command_for(resolve_thread)
