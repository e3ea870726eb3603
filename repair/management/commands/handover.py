from repair.actions.hand_over import hand_over
from repair.management.job_command import command_for

Command = command_for(hand_over)
