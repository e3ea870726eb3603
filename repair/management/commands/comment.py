from repair.actions.comment import comment
from repair.management.job_command import command_for

Command = command_for(comment)
