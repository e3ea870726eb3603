from repair.actions.undo import undo
from repair.management.job_command import command_for

Command = command_for(undo)
