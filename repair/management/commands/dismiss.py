from repair.actions.dismiss import dismiss
from repair.management.base import Subject
from repair.management.job_command import command_for

Command = command_for(dismiss, Subject.PAGES)
