from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from jobs.connectors.wordpress import posts
from jobs.connectors.wordpress.client import Client, Json
from jobs.connectors.wordpress.finding import changed_by_others, find, receipt_for
from jobs.connectors.wordpress.options import WordPressOptions
from jobs.connectors.wordpress.writing import NOT_OURS, Writing
from jobs.content import details
from jobs.content.fields import KEEPS_LETTERS
from jobs.sdk import (
    Connector,
    Content,
    Document,
    Holding,
    Post,
    Problem,
    Receipt,
    Shown,
    StepError,
    connector,
    http,
)
from jobs.values import Fields, as_text

POSTS_PER_REQUEST = 50
MOST_TITLE_BYTES = 60_000
LONGEST_TERM = 200


@connector
class WordPressSite(Connector):
    kind = "wordpress"
    options_class = WordPressOptions
    can_unlist = False
    takes_structured_data = False
    has_inventory = True
    options: WordPressOptions

    @property
    def idempotent(self) -> bool:
        return False

    @property
    def is_visited(self) -> bool:
        return self.options.read_back

    @property
    def settle_seconds(self) -> float:
        return self.options.settle_seconds

    def fit_path(self, path: str, fields: Fields) -> str:
        """Return the nearest path that WordPress will keep.

        A post has only a slug. A page's path also names its parents.
        """
        parts = posts.slugs_in(path) or ["home"]
        if self.options.type_of(details.one("post_type", fields).lower()) != "page":
            parts = parts[-1:]
        elif len(parts) == 1:
            parts = [*posts.slugs_in(as_text(fields.get("parent"))), *parts]
        fitted = (posts.fit_slug(part, keeps_letters=KEEPS_LETTERS in fields) for part in parts)
        return f"/{'/'.join(fitted)}/"

    def objections(self, content: Content) -> list[Problem]:
        found = []
        if self.options.type_of(content.post_type) not in posts.ROUTES:
            message = f"Mendery publishes posts and pages to WordPress, not “{content.post_type}”."
            found.append(Problem("unsupported_page_type", message, "post_type"))
        if content.date > datetime.now(UTC).isoformat():
            message = (
                "Its date is in the future. To publish later, set that in the job's assignment."
            )
            found.append(Problem("invalid_field", message, "date"))
        if len(posts.as_html(content.title).encode()) > MOST_TITLE_BYTES:
            found.append(Problem("too_long", "The title is too long for WordPress.", "title"))
        for name in ("categories", "tags"):
            if any(len(term) > LONGEST_TERM for term in getattr(content, name)):
                message = f"One of its {name} has more than {LONGEST_TERM} characters."
                found.append(Problem("too_long", message, name))
        return found

    def publish(self, document: Document, guard: Callable[[], None]) -> Receipt:
        writing = Writing(
            self, self.options, self._client(document.correlation_id), document, guard
        )
        return writing.withdraw() if document.content.withdrawn else writing.publish()

    def look_up(self, document: Document) -> Holding:
        post = find(self._client(document.correlation_id), self.options, document)
        content, confirmed = document.content, document.confirmed
        public = post is not None and post["status"] == "publish"
        untouched = post is not None and posts.stamp_of(post) == document.remote_stamp
        if content.withdrawn and not (post and post["status"] in posts.WILL_SHOW):
            ours = post is not None and (untouched or self._only_hidden(post, document))
            return Holding(
                document.revision,
                Receipt(stamp=posts.stamp_of(post) if post and ours else NOT_OURS),
            )
        if post is None:
            return Holding(None, theirs=changed_by_others(None, document, self.base_url))

        receipt, rendered = receipt_for(post), post["content"]["rendered"]
        if untouched and (confirmed or public):
            return Holding(confirmed.revision if confirmed else None, receipt, rendered=rendered)
        # The stamp is new. That is our own doing if this is a write whose reply was lost.
        unconfirmed = not (
            content.withdrawn or (confirmed and confirmed.revision == document.revision)
        )
        arrived = unconfirmed and posts.is_result_of(post, document)
        if arrived and public and posts.slug_of(post) == posts.slugs_in(content.path)[-1]:
            return Holding(document.revision, receipt, rendered=rendered)
        if post["status"] == "draft" and not confirmed and (arrived or untouched):
            return Holding(None, receipt, staged=True)
        return Holding(None, theirs=posts.as_post(post, self.base_url))

    def read_back(self, url: str, path: str) -> Shown | None:
        """Visit the page, but only on the site's own host, whatever address a reply has named."""
        if not (self.options.read_back and self.holds(url)):
            return None
        return http.visit(self.name, url, timeout=self.options.timeout)

    def list_posts(self, cursor: str) -> tuple[Sequence[Post], str]:
        route, _, number = (cursor or "posts:1").partition(":")
        in_order = {"orderby": "id", "order": "asc", "page": number, "per_page": POSTS_PER_REQUEST}
        found = self._client().many(route, status="any", context="edit", **in_order)
        # A short list need not be the last, since WordPress drops what the user may not edit.
        more = f"{route}:{int(number) + 1}" if found else "pages:1" if route == "posts" else ""
        return [posts.as_post(post, self.base_url) for post in found], more

    def check(self) -> None:
        user = self._client().one("users/me", context="edit") or {}
        needed = [f"{verb}_{self.options.post_type}s" for verb in ("publish", "edit_others")]
        if lacking := [name for name in needed if not user.get("capabilities", {}).get(name)]:
            message = f"{self.options.username} may not {lacking[0]}. Give them the Editor role."
            raise StepError("auth_failed", message)

    def _only_hidden(self, post: Json, document: Document) -> bool:
        return (
            post["status"] == "draft"
            and posts.stamp_of(post | {"status": "publish"}) == document.remote_stamp
        )

    def _client(self, correlation_id: str = "") -> Client:
        options = self.options
        return Client(
            self.name,
            self.base_url,
            options.username,
            options.password_env,
            options.timeout,
            correlation_id,
        )
