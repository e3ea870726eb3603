from repair.actions.reply import reply
from repair.management.job_command import command_for

Command = command_for(reply)
