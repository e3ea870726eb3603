"""A post as WordPress holds it now, beside the document that is meant for it.

What others do to an SEO value that is not ours is no conflict, unless it hides the page.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from jobs.connectors.wordpress import posts, seo, site_fields
from jobs.connectors.wordpress.client import Client, Json
from jobs.connectors.wordpress.profile import Profile
from jobs.connectors.wordpress.site_fields import MISSING
from jobs.connectors.wordpress.stamps import Stamp
from jobs.sdk import Document, Post, Receipt
from jobs.values import Fields, Value, as_text, digest, is_blank, is_web_address

NOT_OURS = "edited"
"""Core's part of a stamp that matches no post, so that the next write meets an edit."""


@dataclass
class Comparison:
    client: Client
    profile: Profile
    document: Document
    post: Json
    may_visit: bool = True
    sent_to_rank_math: seo.Values | None = None
    """What it has just been sent. A cache may keep that from the live page for a while."""

    # The three sides: what is wanted now, what our last write wanted, and what the site holds.

    @cached_property
    def wanted_seo(self) -> seo.Values:
        return seo.wanted_by(self.document.content)

    @cached_property
    def earlier(self) -> Fields:
        content = self.document.confirmed.content if self.document.confirmed else None
        return {**seo.wanted_by(content), **content.site_fields} if content else {}

    @cached_property
    def _stamp(self) -> Stamp:
        return Stamp.parse(self.document.remote_stamp)

    @cached_property
    def stamped(self) -> dict[str, str]:
        """The digests of what we wrote, less the SEO values that stayed with an earlier plugin."""
        extras, is_rerouted = self._stamp.extras, self._stamp.is_rerouted(self.profile)
        gone = {n for n in seo.LABELS if is_rerouted and self._differs(n, extras.get(n))}
        return {name: value for name, value in extras.items() if name not in gone}

    @cached_property
    def outdated(self) -> dict[str, str]:
        """The digests of the SEO values of ours that the post still has, and should not."""
        unsent = {
            name: value
            for name, value in self.stamped.items()
            if name in self._due_seo and not self.can_set(name)
        }
        return self._left_over | unsent

    @cached_property
    def _left_over(self) -> dict[str, str]:
        return {n: was for n, was in self._stamp.outdated.items() if not self._differs(n, was)}

    @property
    def uses_rank_math(self) -> bool:
        """Whether SEO values go by Rank Math's own route, for want of Mendery's plugin."""
        return self.profile.seo == "rank_math" and not self.post.get("mendery")

    @cached_property
    def held_seo(self) -> seo.Values:
        """The values that are known, of those that this document may set or clear."""
        names = {*self.document.content.seo_fields, *self._stamp.outdated}
        names |= {*seo.HIDING} & {*self.earlier}
        held = seo.in_post(self.post)
        if self.uses_rank_math and self.sent_to_rank_math is not None:
            held = self.sent_to_rank_math
        elif self.uses_rank_math and names and self.may_visit:
            held = seo.on_live_page(self.client, self.post)
        return {name: value for name, value in held.items() if name in names}

    @cached_property
    def held_fields(self) -> dict[str, Value]:
        names = self.document.content.site_fields
        held = {name: site_fields.held_in(self.post, name, self.profile) for name in names}
        return {name: value for name, value in held.items() if value is not MISSING}

    # Whether anyone else has changed it.

    @cached_property
    def _digests(self) -> dict[str, str]:
        plain = {name: seo.plain(name, value) for name, value in self.held_seo.items()}
        return {name: _digest(value) for name, value in (plain | self.held_fields).items()}

    def _differs(self, name: str, was: str | None) -> bool:
        return self._digests.get(name, was) != was

    @property
    def changed_extras(self) -> set[str]:
        changed = {name for name, was in self.stamped.items() if self._differs(name, was)}
        # What a live page alone shows may be a setting of the whole site, and no one's edit.
        can_tell = self.document.confirmed and not self.uses_rank_math
        hiding = (n for n in seo.HIDING if not self.holds_seo(n, as_text(self.post.get("link"))))
        return changed | {
            n for n in hiding if can_tell and n not in self.stamped and self.is_theirs(n)
        }

    @property
    def is_untouched(self) -> bool:
        return posts.stamp_of(self.post) == self._stamp.core and not self.changed_extras

    @property
    def doubts_the_profile(self) -> bool:
        """Whether a plugin may have come or gone since the profile was read."""
        has_plugin = bool(self.post.get("mendery"))
        return has_plugin != bool(self.profile.plugin) or bool(self.changed_extras & {*seo.LABELS})

    def holds_seo(self, name: str, value: str) -> bool:
        held = self.held_seo.get(name)
        return held is not None and seo.plain(name, held) == seo.plain(name, value)

    def is_theirs(self, name: str) -> bool:
        """Say whether the site has an SEO value that we neither wrote nor were told to replace."""
        held = self.held_seo.get(name, "")
        is_agreed = name in self._left_over or (
            name in self.stamped and not self.document.confirmed
        )
        ours = (self.wanted_seo.get(name, ""), self.earlier.get(name, ""))
        if not held or is_agreed or any(self.holds_seo(name, value) for value in ours):
            return False
        return not (self.uses_rank_math and seo.is_made_by_rank_math(name, held, self.post))

    def can_set(self, name: str) -> bool:
        """Say whether an SEO value can be sent, with no risk of replacing one unseen."""
        if name in self.held_seo:
            return True
        was_never_public = self.post["status"] == "draft" and not self.document.confirmed
        return self.uses_rank_math and (was_never_public or name in (*self.stamped, "robots"))

    # What is still to be sent.

    @cached_property
    def seo_to_send(self) -> seo.Values:
        return {name: value for name, value in self._due_seo.items() if self.can_set(name)}

    @cached_property
    def _due_seo(self) -> seo.Values:
        """The SEO values to set, and with "" those of ours to clear."""
        changed = {n: v for n, v in self.wanted_seo.items() if v != self.earlier.get(n)}
        lacking = {
            name: value
            for name, value in self.wanted_seo.items()
            if not (name in self.stamped or self.holds_seo(name, value) or self.is_theirs(name))
        }
        cleared = {
            name: ""
            for name in seo.LABELS
            if name not in self.wanted_seo
            and (name in self.document.content.seo_fields or name in seo.HIDING)
            and self._was_ours(name)
        }
        return (
            changed | lacking | cleared | {n: self.wanted_seo.get(n, "") for n in self._left_over}
        )

    @cached_property
    def fields_to_send(self) -> dict[str, Value]:
        def is_due(name: str, value: Value) -> bool:
            if is_blank(value):
                has_one = not site_fields.is_empty(self.held_fields.get(name))
                return has_one and self._was_ours(name)
            return value != self.earlier.get(name) or name not in self.stamped

        return {n: v for n, v in self.document.content.site_fields.items() if is_due(n, v)}

    def _was_ours(self, name: str) -> bool:
        if self.document.confirmed:
            earlier = self.earlier.get(name)
            is_there = name in self.stamped or self.holds_seo(name, as_text(earlier))
            return is_there and not is_blank(earlier)
        return name in self.stamped and (
            name not in seo.LABELS or bool(self.document.content.seo_fields)
        )

    # Whether a write whose reply was lost has arrived.

    def _has_landed(self, name: str) -> bool:
        if name in self.seo_to_send:
            value, held = self.seo_to_send[name], self.held_seo.get(name, "")
            is_cleared = not value and seo.is_made_by_rank_math(name, held, self.post)
            return self.holds_seo(name, value) or (is_cleared and self.uses_rank_math)
        wanted, there = self.fields_to_send[name], self.held_fields.get(name)
        if self.profile.taxonomy(name):  # Terms are held by id, so only a change can be seen.
            return name in self.changed_extras
        return (
            site_fields.is_empty(there) if is_blank(wanted) else site_fields.is_alike(wanted, there)
        )

    @property
    def is_our_result(self) -> bool:
        """Whether the post is what writing this document would have left, and no more."""
        due = {*self.seo_to_send, *self.fields_to_send}
        landed = set(filter(self._has_landed, due))
        if not (posts.is_result_of(self.post, self.document) and self.changed_extras <= landed):
            return False
        only_extras = not posts.parts_to_send(self.document, exists=True)
        return bool(landed) if only_extras else not self.is_untouched

    @property
    def lacking(self) -> tuple[str, ...]:
        """What was to go with the post, or after it, and is not there."""
        terms = {name for name in self.fields_to_send if self.profile.taxonomy(name)}
        due = {*self.seo_to_send, *self.fields_to_send} - (terms & {*self.stamped})
        return tuple(name for name in due if not self._has_landed(name))

    # What is recorded of it.

    def receipt(self, leaving_out: tuple[str, ...] = ()) -> Receipt:
        """Return a receipt whose stamp covers what is ours on the post."""
        ours = {
            n: d for n, d in self.stamped.items() if n in self.wanted_seo and n not in self.held_seo
        }
        for name, value in self.wanted_seo.items():
            ours |= {name: self._digests[name]} if self.holds_seo(name, value) else {}
        ours |= {name: self._digests[name] for name in self.held_fields}
        kept = {n: d for n, d in ours.items() if n not in leaving_out and n not in self.outdated}
        route = self.profile.seo_route if self.document.content.seo_fields else ""
        stamp = str(Stamp(posts.stamp_of(self.post), kept, self.outdated, route))
        link = as_text(self.post.get("link"))
        return Receipt(link if is_web_address(link) else "", str(self.post["id"]), stamp)

    def stamp_when_hidden(self, *, is_ours: bool) -> str:
        return str(replace(self._stamp, core=posts.stamp_of(self.post) if is_ours else NOT_OURS))

    @property
    def head(self) -> dict[str, str]:
        """The tags that visitors must get, since we have set them."""
        ours = {n: v for n, v in self.wanted_seo.items() if n in self.stamped and n in seo.TAGS}
        return {seo.TAGS[name]: value for name, value in ours.items()}

    def as_theirs(self) -> Post:
        """Return the post as others have left it, with what overwriting would replace."""
        changed = self.changed_extras | set(filter(self.is_theirs, self.wanted_seo))
        names = {*self.stamped, *self.wanted_seo, *self.held_fields, *changed} & {*self._digests}
        shown = {name: value for name, value in self.held_seo.items() if name in names}
        for name, value in shown.items():
            if self.uses_rank_math and seo.is_made_by_rank_math(name, value, self.post):
                shown[name] = value if self.holds_seo(name, self.earlier.get(name, "")) else ""
        wanted = self.document.content.site_fields
        fields = {
            name: wanted[name] if site_fields.is_alike(wanted[name], value) else value
            for name, value in self.held_fields.items()
            if not self.profile.taxonomy(name)
        }
        core = posts.changed_since(self.document.remote_stamp, self.post)
        extras, outdated = (
            self.stamped | {n: self._digests[n] for n in names},
            dict(self._left_over),
        )
        if "excerpt" in core and "description" in {*extras} - changed:  # One field fills both.
            outdated["description"] = extras.pop("description")
        extras = {name: value for name, value in extras.items() if name not in outdated}
        named = {*(posts.NAMED[name] for name in core), *changed}
        return replace(
            posts.as_post(self.post, self.client.base_url),
            stamp=str(Stamp(posts.stamp_of(self.post), extras, outdated, self._stamp.route)),
            fields=shown | fields,
            changed=tuple(sorted(named)) if self._has_a_past else (),
        )

    @property
    def _has_a_past(self) -> bool:
        """Whether the stamp says what the post was after a write of ours."""
        return len(self._stamp.core.split()) == len(posts.STAMPED)


def as_listed(post: Json, base_url: str) -> Post:
    """Return a post that no page has yet, with the SEO values that its reply holds."""
    held = {name: value for name, value in seo.in_post(post).items() if value}
    digests = {name: _digest(seo.plain(name, value)) for name, value in held.items()}
    stamp = str(Stamp(posts.stamp_of(post), digests))
    return replace(posts.as_post(post, base_url), stamp=stamp, fields=held)


def _digest(value: Value) -> str:
    return digest(as_text(value))[:10]
