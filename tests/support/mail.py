"""What a real SMTP server has received."""

from email import message_from_bytes, policy


class Mailbox:
    def __init__(self):
        self.mails, self.refusals = [], []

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
