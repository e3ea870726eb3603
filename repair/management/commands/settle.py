from repair.actions.settle import settle
from repair.management.base import Subject
from repair.management.job_command import command_for

Command = command_for(settle, Subject.IMPORTING)
