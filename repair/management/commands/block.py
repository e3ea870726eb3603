from repair.actions.block import block
from repair.management.job_command import command_for

Command = command_for(block)
