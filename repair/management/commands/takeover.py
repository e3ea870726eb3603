from repair.actions.take_over import take_over
from repair.management.job_command import command_for

Command = command_for(take_over)
