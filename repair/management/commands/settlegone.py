from repair.actions.settle_gone import settle_gone
from repair.management.base import Subject
from repair.management.job_command import command_for

Command = command_for(settle_gone, Subject.IMPORTING)
