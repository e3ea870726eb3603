from repair.actions.accept import accept
from repair.management.job_command import command_for

Command = command_for(accept)
