from repair.actions.hide import withdraw
from repair.management.base import Subject
from repair.management.job_command import command_for

Command = command_for(withdraw, Subject.PAGES)
