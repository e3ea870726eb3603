from repair.actions.claim import claim
from repair.management.job_command import command_for

Command = command_for(claim)
