from repair.actions.start_thread import start_thread
from repair.management.job_command import command_for

Command = command_for(start_thread)
