from repair.actions.take_url import take_url
from repair.management.job_command import command_for

Command = command_for(take_url)
