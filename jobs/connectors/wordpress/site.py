from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from jobs.connectors.visiting import visit
from jobs.connectors.wordpress import permalinks, posts, profile, references, site_fields
from jobs.connectors.wordpress.client import Client
from jobs.connectors.wordpress.comparison import NOT_OURS, Comparison, as_listed
from jobs.connectors.wordpress.notes import notes_on
from jobs.connectors.wordpress.options import WordPressOptions
from jobs.connectors.wordpress.profile import Profile
from jobs.connectors.wordpress.stamps import Stamp
from jobs.connectors.wordpress.writing import Writing
from jobs.content import details
from jobs.content.fields import KEEPS_LETTERS
from jobs.sdk import (
    Connector,
    Content,
    Document,
    Holding,
    Note,
    Post,
    PostStatus,
    Problem,
    Receipt,
    Shown,
    StepError,
    connector,
)
from jobs.values import Fields, as_text

POSTS_PER_REQUEST = 50
MOST_TITLE_BYTES = 60_000
LONGEST_TERM = 200


@connector
class WordPressSite(Connector):
    kind = "wordpress"
    options_class = WordPressOptions
    takes_structured_data = False
    has_seo_fields = True
    needs_uploads = True
    has_inventory = True
    credential_key = "password_env"
    options: WordPressOptions

    @property
    def can_unlist(self) -> bool:
        return self._known.sets_all_seo

    @property
    def has_plugin(self) -> bool:
        return bool(self._known.plugin)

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

        A post has only a slug. A page's path also names its parents. That of any other type starts
        with the type's name, since each has slugs of its own.
        """
        parts, post_type = posts.slugs_in(path) or ["home"], self._type_in(fields)
        parents = posts.slugs_in(as_text(fields.get("parent")))
        if post_type == "post":
            parts = parts[-1:]
        elif post_type != "page":
            parts = [
                post_type,
                *(parents[1:] if parents[:1] == [post_type] else parents),
                parts[-1],
            ]
        elif len(parts) == 1:
            parts = [*parents, *parts]
        fitted = (posts.fit_slug(part, keeps_letters=KEEPS_LETTERS in fields) for part in parts)
        return f"/{'/'.join(fitted)}/"

    def address_for(self, path: str, fields: Fields) -> str:
        known, post_type = self._known, self._type_in(fields)
        if not (structure := post_type in known.types and known.types[post_type].permalink):
            return self.url_for(path)
        date, slugs = details.date_of(fields), posts.slugs_in(path)
        day = datetime.fromisoformat(date) if date else datetime.now(UTC)
        category = next(iter(details.many("categories", fields)), "uncategorized")
        return permalinks.filled(
            structure,
            "/".join(slugs if post_type in posts.CORE_TYPES else slugs[1:]),
            day if posts.MIDNIGHT in date else day.astimezone(known.time_zone),
            "/".join(map(posts.fit_slug, references.levels_of(category))),
        )

    def fault_in_field(self, name: str) -> str:
        return site_fields.fault_in(name)

    def objections(self, content: Content) -> list[Problem]:
        known = self._known
        found = self._type_problems(content, known) if known.read_at else []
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

    def is_behind(self, stamp: str) -> bool:
        return Stamp.parse(stamp).is_rerouted(self._known)

    def notes(self) -> list[Note]:
        return list(notes_on(self.name, self._known))

    def publish(self, document: Document, guard: Callable[[], None]) -> Receipt:
        writing = self._writing(document, guard, sends=not document.content.withdrawn)
        if document.content.withdrawn:
            return writing.withdraw()
        if problems := self._type_problems(document.content, writing.profile):
            raise StepError.of(problems)
        return writing.publish()

    def look_up(self, document: Document) -> Holding:
        there = self._writing(document, lambda: None, sends=False).find()
        content, confirmed = document.content, document.confirmed
        if content.withdrawn and not (there and there.post["status"] in posts.WILL_SHOW):
            stamp = there.stamp_when_hidden(is_ours=self._only_hidden(there)) if there else NOT_OURS
            return Holding(document.revision, Receipt(stamp=stamp))
        if there is None:
            gone = Post(document.remote_id, PostStatus.DELETED) if document.remote_id else None
            return Holding(None, theirs=gone)

        post, public = there.post, there.post["status"] == "publish"
        receipt = there.receipt(leaving_out=tuple({*there.lacking} & {*content.site_fields}))
        held = Holding(document.revision, receipt, complete=not there.lacking, head=there.head)
        held = replace(held, rendered=(post.get("content") or {}).get("rendered", ""))
        is_confirmed = confirmed is not None and confirmed.revision == document.revision
        # A new stamp is our own doing if this is a write whose reply was lost.
        arrived = not (content.withdrawn or is_confirmed) and there.is_our_result
        if arrived and public and posts.slug_of(post) == posts.slugs_in(content.path)[-1]:
            return held
        if there.is_untouched and (confirmed or public):
            return replace(held, revision=confirmed.revision if confirmed else None)
        if post["status"] == "draft" and not confirmed and (arrived or there.is_untouched):
            return Holding(None, held.receipt, staged=True)
        return Holding(None, theirs=there.as_theirs())

    def read_back(self, url: str, path: str) -> Shown | None:
        return visit(self, url, self.options.timeout)

    def list_posts(self, cursor: str) -> tuple[Sequence[Post], str]:
        client = self._client()
        known = self._known if cursor else profile.learn(client, self.memory)
        routes = [kind.route for kind in known.types.values() if kind.is_public]
        routes.sort(key=lambda route: (route != "posts", route != "pages", route))
        route, _, number = (cursor or "posts:1").rpartition(":")
        if route not in routes:
            return [], "posts:1"
        in_order = {"orderby": "id", "order": "asc", "page": number, "per_page": POSTS_PER_REQUEST}
        found = client.many(route, status="any", context="edit", **in_order)
        # A short list need not be the last, since WordPress drops what the user may not edit.
        following = [f"{each}:1" for each in routes[routes.index(route) + 1 :]]
        more = f"{route}:{int(number) + 1}" if found else next(iter(following), "")
        return [as_listed(post, self.base_url) for post in found], more

    def check(self) -> None:
        list(self.examine())

    def examine(self) -> Iterator[Note]:
        client, options = self._client(), self.options
        known = profile.read(client)
        me = (client.one("users/me", context="edit") or {}) if known.lists_users else None
        roles = f", with the role {' and '.join(me['roles'])}" if me and me.get("roles") else ""
        yield Note(f"Mendery is signed in as {options.username}{roles}.")
        if problems := self._type_problems(None, known):
            raise StepError.of(problems)
        if me is not None:
            allowed = me.get("capabilities", {})
            if lacking := [n for n in known.types[options.post_type].needs if not allowed.get(n)]:
                message = f"{options.username} may not {lacking[0]}. Give them the Editor role."
                raise StepError("auth_failed", message)
            yield Note(f"That account may publish and edit every “{options.post_type}”.")
        yield from notes_on(self.name, known)

    @property
    def _known(self) -> Profile:
        known = self.memory.recall()
        return Profile.model_validate(known if known.get("base_url") == self.base_url else {})

    def _type_in(self, fields: Fields) -> str:
        return self.options.type_of(details.one("post_type", fields).lower())

    def _type_problems(self, content: Content | None, known: Profile) -> list[Problem]:
        post_type = self.options.type_of(content.post_type if content else "")
        if post_type not in known.types:
            message = (
                f"{self.name} offers the post types {', '.join(known.types)}, not “{post_type}”. "
                "Register it with show_in_rest, then have the site read again on its screen."
            )
        elif not known.types[post_type].has_text:
            message = f"A “{post_type}” has no text on {self.name}. Its type must support editor."
        else:
            return []
        return [Problem("unsupported_page_type", message, "post_type")]

    def _writing(self, document: Document, guard: Callable[[], None], *, sends: bool) -> Writing:
        """Prepare to ask or write. The profile is read again if the page needs more than it has."""
        client, known, content = (
            self._client(document.correlation_id),
            self._known,
            document.content,
        )
        kind = known.types.get(self.options.type_of(content.post_type))
        lacks = (
            kind is None
            or (kind.is_public and not kind.permalink)
            or not (content.indexable or known.sets_all_seo)
            or any("." not in name and not known.taxonomy(name) for name in content.site_fields)
        )
        if not known.is_recent or (sends and lacks):
            known = profile.learn(client, self.memory)
        return Writing(self, self.options, client, known, document, guard)

    def _only_hidden(self, there: Comparison) -> bool:
        was_public = replace(there, post=there.post | {"status": "publish"}, may_visit=False)
        return there.is_untouched or (there.post["status"] == "draft" and was_public.is_untouched)

    def _client(self, correlation_id: str = "") -> Client:
        options = self.options
        return Client(
            self.name,
            self.base_url,
            options.username,
            self.credential(),
            options.timeout,
            options.public_only,
            correlation_id,
        )
