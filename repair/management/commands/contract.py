from repair.actions.set_contract import set_contract
from repair.management.job_command import command_for

Command = command_for(set_contract)
