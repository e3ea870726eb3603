from repair.actions.resume import resume
from repair.management.job_command import command_for

Command = command_for(resume)
