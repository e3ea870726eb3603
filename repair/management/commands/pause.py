from repair.actions.pause import pause
from repair.management.job_command import command_for

Command = command_for(pause)
