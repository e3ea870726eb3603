from repair.actions.unblock import unblock
from repair.management.job_command import command_for

Command = command_for(unblock)
