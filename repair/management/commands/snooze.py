from repair.actions.snooze import snooze
from repair.management.job_command import command_for

Command = command_for(snooze)
