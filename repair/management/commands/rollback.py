from repair.actions.roll_back import roll_back
from repair.management.base import Subject
from repair.management.job_command import command_for

Command = command_for(roll_back, Subject.PAGES)
