from argparse import ArgumentParser
from typing import Any

from repair.actions.adopt import adopt_marked_posts, adopt_posts
from repair.management.base import MenderyCommand, Subject, actor_named, add_actor, add_reason
from repair.queries.lookups import pipeline_named


class Command(MenderyCommand):
    help = "Make pages of posts in a site's inventory, with their content intact."
    subject = Subject.IMPORTING

    def add_arguments(self, parser: ArgumentParser) -> None:
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("--post", action="append", metavar="ID", help="its id on the site")
        which.add_argument("--all", action="store_true", help="every public post")
        parser.add_argument("--pipeline", required=True, metavar="NAME")
        add_reason(parser)
        add_actor(parser, required=True)

    def handle(self, *, actor: str, post: list[str] | None, reason: str, **options: Any) -> None:
        pipeline = pipeline_named(options["pipeline"])
        count = adopt_posts(actor_named(actor), pipeline, posts=post, reason=reason)
        while adopt_marked_posts():
            pass
        refused = pipeline.site.posts.exclude(adopt_error="")
        for each in (refused := refused.filter(remote_id__in=post) if post else refused):
            self.say(f"Not adopted: {each.url}. {each.adopt_error}")
        self.say(f"Adopted {count - len(refused):,} of {count:,}.")
