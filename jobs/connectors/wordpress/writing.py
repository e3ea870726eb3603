"""One write of one document: check that nobody else has changed its post, send, and read back."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from jobs.connectors.wordpress import posts, seo, site_fields
from jobs.connectors.wordpress.client import Json
from jobs.connectors.wordpress.comparison import NOT_OURS, Comparison
from jobs.connectors.wordpress.finding import find
from jobs.connectors.wordpress.profile import learn
from jobs.connectors.wordpress.values import Values
from jobs.content import details
from jobs.sdk import Post, PostStatus, Problem, Receipt, SiteConflict, StepError
from jobs.sdk.codes import look_up
from jobs.values import as_text, is_blank

INSTALL = "Mendery's plugin for WordPress, on the site's screen, adds that."
TURN_ON = "A lead can turn on the pipeline's SEO fields."
PHP_NOTICE = "{} prints a message of PHP's before its answers, which its host should hide: {}"
SAID_BY_DEFAULT = ("index", "follow", "all", "noindex")


@dataclass
class Writing(Values):
    def withdraw(self) -> Receipt:
        """Make the post a draft, since WordPress empties its trash. That loses nobody's edit."""
        if (there := self.find()) is None:
            return Receipt(stamp=NOT_OURS)
        untouched = there.is_untouched
        if there.post["status"] in posts.WILL_SHOW:
            there = self._compared(self._post(there.post, {"status": "draft"}))
        return Receipt("", str(there.post["id"]), there.stamp_when_hidden(is_ours=untouched))

    def publish(self) -> Receipt:
        there = self.find()
        self._check_is_ours(there)
        self._wait_for_its_day()
        post_type = there.post["type"] if there else self.post_type
        if post_type != self.post_type:
            self.warnings.append(f"It stays a {post_type}, since WordPress cannot change that.")
        if there and (there.post["status"] != "draft" or self.document.confirmed):
            self._check_can_take(there, "The page is as it was.")
            return self._update(there, self.for_post(there.post, post_type))

        values = self.for_post(there.post if there else None, post_type) | {"status": "draft"}
        draft = self._compared(self._save(there.post if there else None, values))
        try:
            return self._publish_draft(draft)
        except StepError as error:
            error.staged = error.staged or self._staged(draft)
            raise

    @property
    def post_type(self) -> str:
        return self.options.type_of(self.document.content.post_type)

    def find(self) -> Comparison | None:
        post = find(self.client, self.profile, self.post_type, self.document)
        there = self._compared(post) if post else None
        if there and self.document.content.seo_fields and there.doubts_the_profile:
            self.profile = learn(self.client, self.site.memory)
            return self._compared(there.post)
        return there

    def _compared(self, post: Json, sent: seo.Values | None = None) -> Comparison:
        return Comparison(
            self.client, self.profile, self.document, post, self.options.read_back, sent
        )

    @property
    def _slug(self) -> str:
        return posts.slugs_in(self.document.content.path)[-1]

    # Before anything is sent.

    def _check_is_ours(self, there: Comparison | None) -> None:
        remote_id, name = self.document.remote_id, self.site.name
        if there is None:
            if remote_id:
                raise SiteConflict(name, Post(remote_id, PostStatus.DELETED), own=True)
            return
        never_confirmed = not remote_id and there.post["status"] == "draft"
        if not (never_confirmed or there.is_untouched):
            raise SiteConflict(name, there.as_theirs(), own=True)
        if theirs := [each for each in there.seo_to_send if there.is_theirs(each)]:
            error = SiteConflict(name, there.as_theirs(), own=True)
            message = f"The page's {_in_words(theirs)} on {name} came from someone else."
            error.problems = [Problem(error.code, message)]
            raise error

    def _wait_for_its_day(self) -> None:
        """Wait for a day that has begun in UTC but not on the site, which would hold the post."""
        date = self.document.content.date
        if posts.MIDNIGHT in date and "date" in posts.parts_to_send(self.document, exists=False):
            begins = datetime.fromisoformat(date).replace(tzinfo=self.profile.time_zone)
            if (left := (begins - datetime.now(UTC)).total_seconds()) > 0:
                message = f"The page's day has not begun in the time zone of {self.site.name}."
                error = StepError("not_visible_yet", message, retry_after=left)
                error.postponed = True
                raise error

    def _check_can_take(self, there: Comparison, then: str) -> None:
        """Fail if the post has no place for something that the page must not go without."""
        content, site = self.document.content, self.site.name
        noindex = "noindex" in content.robots
        name = "robots" if noindex else "canonical"
        if not (content.indexable or (name in there.wanted_seo and there.can_set(name))):
            what = (
                "keep a page out of search engines"
                if noindex
                else "give a page another canonical URL"
            )
            cure = INSTALL if content.seo_fields else TURN_ON
            raise StepError("cannot_unlist", f"WordPress cannot {what}. {cure} {then}", field=name)
        for name in seo.HIDING:
            if content.indexable and name in there.outdated and not there.can_set(name):
                message = f"The page's {seo.LABELS[name]} cannot be taken off. {INSTALL} {then}"
                raise StepError("field_dropped", message, field=name)
        problems = [
            Problem("field_dropped", site_fields.cure_for(name, there.post["type"], site), name)
            for name in there.fields_to_send
            if name not in there.held_fields
        ]
        if problems:
            raise StepError.of(problems)

    def _extras(self, there: Comparison) -> Json:
        """Return the SEO values and the site fields that go with the post."""
        has_seo = there.seo_to_send and not there.uses_rank_math
        values = seo.for_post(there.post, there.seo_to_send) if has_seo else {}
        for name, value in there.fields_to_send.items():
            if taxonomy := self.profile.taxonomy(name):
                values[taxonomy.field] = self.terms(name, details.items_in(value))
                continue
            try:
                site_fields.put(
                    values, name, site_fields.spelt(name, value, there.held_fields[name])
                )
            except site_fields.Unfit as kind:
                message = f"{self.site.name} keeps {kind} in {name}, not “{as_text(value)[:60]}”."
                raise StepError("content_refused", message, field=name) from None
        return values

    # Sending.

    def _post(self, post: Json | None, values: Json) -> Json:
        self.guard()
        route = self.profile.types[post["type"] if post else self.post_type].route
        return self.client.post(f"{route}/{post['id']}" if post else route, values)

    def _save(self, post: Json | None, values: Json) -> Json:
        """Send values. With Mendery's plugin, they apply only to the post as it was read."""
        if post and (own := post.get("mendery")):
            values = values | {"mendery": values.get("mendery", {}) | {"version": own["version"]}}
        return self._post(post, values)

    def _publish_draft(self, draft: Comparison) -> Receipt:
        if posts.slug_of(draft.post) != self._slug:
            message = (
                f"{self.site.name} changed the slug to “{draft.post['slug']}”, so it is taken."
            )
            raise StepError("cms_conflict", message, field="path")
        self._check_can_take(draft, "The page is a draft there, and not public.")
        post = self._save(draft.post, extras) if (extras := self._extras(draft)) else draft.post
        filled = self._compared(post, self._send_seo_apart(draft))
        if problems := [*self._dropped_seo(draft, filled), *self._dropped_fields(draft, filled)]:
            error = StepError.of(problems)
            error.staged = filled.receipt(leaving_out=tuple(each.field for each in problems))
            raise error
        try:
            public = self._save(post, {"status": "publish"})
        except StepError as error:
            error.staged = filled.receipt()
            raise
        return self._published(self._compared(public, filled.sent_to_rank_math), [])

    def _staged(self, draft: Comparison) -> Receipt:
        return draft.receipt(leaving_out=tuple(draft.fields_to_send))

    def _update(self, there: Comparison, values: Json) -> Receipt:
        refused: list[Problem] = []
        try:
            post = self._save(there.post, values | self._extras(there) | {"status": "publish"})
        except StepError as error:
            # WordPress checks meta only after it has saved the rest.
            now = self.find() if error.code == "content_refused" and there.fields_to_send else None
            if now is None or not (
                posts.is_result_of(now.post, self.document) and not now.is_untouched
            ):
                raise
            post, refused = now.post, error.problems
        # Rank Math's values could not be read while the post was hidden, and now they can.
        was_unseen = there.uses_rank_math and there.post["status"] != "publish"
        seen = self._compared(post) if was_unseen else there
        try:
            sent = self._send_seo_apart(seen)
        except StepError as error:
            if error.uncertain or look_up(error.code).retryable:
                error.uncertain = True  # The post itself is saved.
                raise
            sent, refused = None, [*refused, *error.problems]
        after = self._compared(post, sent)
        problems = [replace(each, code="field_dropped") for each in refused]
        problems = problems or [
            *self._dropped_seo(seen, after),
            *self._dropped_fields(there, after),
        ]
        return self._published(after, problems)

    def _send_seo_apart(self, there: Comparison) -> seo.Values | None:
        """Send Rank Math its values, and return all that it is now known to hold."""
        if not there.uses_rank_math:
            return None
        if values := {n: v for n, v in there.seo_to_send.items() if not there.is_theirs(n)}:
            self.guard()
            seo.send_to_rank_math(self.client, there.post, values, may_visit=there.may_visit)
        return there.held_seo | values

    # Reading back.

    def _dropped_seo(self, before: Comparison, after: Comparison) -> Iterator[Problem]:
        site = self.site.name
        for name, value in before.seo_to_send.items():
            if not (after.holds_seo(name, value) or before.is_theirs(name)):
                kept = f"“{after.held_seo[name]}”" if after.held_seo.get(name) else "nothing"
                yield Problem(
                    "field_dropped", f"{site} kept {kept} as the {seo.LABELS[name]}.", name
                )

    def _dropped_fields(self, before: Comparison, after: Comparison) -> Iterator[Problem]:
        """Yield what the site did not keep, and warn of what it kept in another form."""
        site = self.site.name
        for name, value in before.fields_to_send.items():
            held = after.held_fields.get(name)
            if is_blank(value) or site_fields.is_alike(value, held):
                continue
            if site_fields.is_empty(held) or (
                held == before.held_fields[name]
                and value != before.earlier.get(name)
                and not self.profile.taxonomy(name)
            ):
                cause = "A rule there for that field refuses the value."
                message = f"{site} did not keep “{as_text(value)[:60]}” in {name}. {cause}"
                yield Problem("field_dropped", message, name)
            elif not self.profile.taxonomy(name):
                self.warnings.append(f"{site} keeps {name} as “{as_text(held)[:200]}”.")

    def _published(self, there: Comparison, problems: list[Problem]) -> Receipt:
        post, receipt = there.post, there.receipt(tuple(each.field for each in problems))
        if post["status"] != "publish":
            message = (
                f"{self.site.name} saved the page as “{post['status']}”, and did not publish it."
            )
            error = StepError("content_refused", message)
            error.staged = receipt
            raise error
        if posts.slug_of(post) != self._slug:
            self.warnings.append(f"WordPress changed its slug to “{post['slug']}”.")
        warnings = (*self.warnings, *self._left_out(there))
        return replace(receipt, warnings=warnings, problems=tuple(problems))

    def _left_out(self, there: Comparison) -> Iterator[str]:
        content, site, post = self.document.content, self.site.name, there.post
        if unset := [name for name in there.wanted_seo | there.outdated if not there.can_set(name)]:
            yield f"{site} could not be sent the {_in_words(unset)}. {INSTALL}"
        if theirs := [name for name in there.wanted_seo if there.is_theirs(name)]:
            yield f"The page keeps the {_in_words(theirs)} that someone gave it on {site}."
        if rules := [rule for rule in content.robots.split(", ") if rule not in SAID_BY_DEFAULT]:
            yield f"Of the robots rules only noindex is sent, and not {', '.join(rules)}."
        for part, key in (("image", "featured_media"), ("author", "author")):
            if getattr(content, part) and key not in post:
                yield f"A “{post['type']}” has no {part} there, so that was left out."
        if self.client.notice:
            yield PHP_NOTICE.format(site, self.client.notice)


def _in_words(names: list[str]) -> str:
    return " and ".join(seo.LABELS[name] for name in seo.LABELS if name in names)
