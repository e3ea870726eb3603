from argparse import ArgumentParser
from typing import Any

from repair.actions.acknowledge_alert import acknowledge, mute
from repair.actions.save_channel import try_channel
from repair.alerts.announcing import alert_json
from repair.alerts.incidents import open_alerts
from repair.management.base import MenderyCommand, Subject, actor_named, add_actor, add_json
from repair.queries.lookups import alert_numbered, channel_named


class Command(MenderyCommand):
    help = "List the open alerts, act on one, or test a channel."
    subject = Subject.FINDING

    def add_arguments(self, parser: ArgumentParser) -> None:
        act = parser.add_mutually_exclusive_group()
        act.add_argument("--acknowledge", type=int, metavar="ID")
        act.add_argument("--mute", type=int, metavar="ID")
        act.add_argument("--test", metavar="CHANNEL", help="send it a message now")
        parser.add_argument("--hours", type=int, default=24, help="of the mute; 0 ends one")
        parser.add_argument("--reason", default="", metavar="TEXT", help="of the mute")
        add_actor(parser, required=False)
        add_json(parser)

    def handle(self, *, hours: int, reason: str, test: str | None, **options: Any) -> None:
        actor = actor_named(options["actor"])
        if test is not None:
            try_channel(actor, channel_named(test))
        elif options["acknowledge"] is not None:
            acknowledge(actor, alert_numbered(options["acknowledge"]))
        elif options["mute"] is not None:
            mute(actor, alert_numbered(options["mute"]), hours=hours, reason=reason)
        alerts = list(open_alerts().order_by("id"))
        if options["json"]:
            self.say_json(list(map(alert_json, alerts)))
        elif test:
            self.say(f"{test} took the message.")
        else:
            lines = (f"{a.pk:>7}  {a.get_kind_display():<15} {a.message}" for a in alerts)
            self.say(*list(lines) or ["No alert is open."])
