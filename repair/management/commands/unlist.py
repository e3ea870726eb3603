from repair.actions.hide import unlist
from repair.management.base import Subject
from repair.management.job_command import command_for

Command = command_for(unlist, Subject.PAGES)
