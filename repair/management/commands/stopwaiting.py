from repair.actions.stop_waiting import stop_waiting
from repair.management.job_command import command_for

Command = command_for(stop_waiting)
