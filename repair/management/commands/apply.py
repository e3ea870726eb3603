from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jobs.pipelines import toml
from repair.actions.apply import apply
from repair.management.base import MenderyCommand, Subject, actor_named, add_actor
from repair.queries.lookups import pipeline_named


class Command(MenderyCommand):
    help = "Create or update sites and pipelines from a TOML file."
    subject = Subject.SET_UP

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE.toml")
        parser.add_argument("--reason", metavar="TEXT", help="goes on the record")
        add_actor(parser, required=False)

    def handle(self, *, file: Path, reason: str | None, actor: str | None, **options: Any) -> None:
        reason, notes = reason or f"Applied {file.name}.", list[str]()
        saved = apply(actor_named(actor), toml.read(file), reason=reason, tell=notes.append)
        for (kind, name), changed in saved.items():
            version = f" ({pipeline_named(name).current})" if kind == "pipeline" else ""
            self.say(f"{kind} {name}: {'saved' if changed else 'unchanged'}{version}")
        for note in notes:
            self.say(note)
