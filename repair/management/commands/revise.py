from repair.actions.revise import revise
from repair.management.base import Subject
from repair.management.job_command import command_for

Command = command_for(revise, Subject.PAGES)
