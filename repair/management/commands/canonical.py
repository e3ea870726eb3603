from repair.actions.make_canonical import make_canonical
from repair.management.job_command import command_for

Command = command_for(make_canonical)
