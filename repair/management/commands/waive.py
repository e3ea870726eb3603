from repair.actions.waive import waive
from repair.management.job_command import command_for

Command = command_for(waive)
