"""What a real SMTP server has received."""

from email import message_from_bytes, policy


class Mailbox:
    def __init__(self):
        self.mails, self.refusals, self.unwanted = [], [], {}

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.unwanted:
            return self.unwanted[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.refusals:
            return self.refusals.pop(0)
        mail = message_from_bytes(envelope.content, policy=policy.default)
        self.mails.append((envelope.rcpt_tos, mail))
        return "250 OK"

    def take(self):
        """Who got which subject, since the last look."""
        mails, self.mails = self.mails, []
        return sorted((to[0].partition("@")[0], mail["Subject"][10:].strip()) for to, mail in mails)
