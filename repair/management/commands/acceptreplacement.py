from repair.actions.accept_replacement import accept_replacement
from repair.management.job_command import command_for

Command = command_for(accept_replacement)
