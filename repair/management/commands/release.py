from repair.actions.release import release
from repair.management.job_command import command_for

Command = command_for(release)
