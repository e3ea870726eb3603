from repair.actions.resolve_thread import reopen_thread
from repair.management.job_command import command_for

Command = command_for(reopen_thread)
