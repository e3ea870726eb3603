from repair.actions.pick_up import pick_up
from repair.management.job_command import command_for

Command = command_for(pick_up)
