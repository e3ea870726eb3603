from repair.actions.hide import restore
from repair.management.base import Subject
from repair.management.job_command import command_for

Command = command_for(restore, Subject.PAGES)
