"""Works out what to send for a post's own values, and makes their terms and uploads."""

from dataclasses import dataclass, field
from html import unescape

from jobs.connectors.wordpress import posts, references
from jobs.connectors.wordpress.client import Client, Json
from jobs.connectors.wordpress.comparison import as_listed
from jobs.connectors.wordpress.options import WordPressOptions
from jobs.connectors.wordpress.profile import Profile
from jobs.content import images
from jobs.sdk import Connector, Document, SiteConflict

NO_USERS = (
    "{} does not list its users, so the author “{}” was left out. "
    "Give that user's id in the site's authors."
)
NOT_COPIED = (
    "The featured image was left out: it must be imported with the page, "
    "or have a whole address in a pipeline that copies images."
)


@dataclass
class Values:
    site: Connector
    options: WordPressOptions
    client: Client
    profile: Profile
    document: Document
    guard: references.Guard
    warnings: list[str] = field(default_factory=list)

    def for_post(self, post: Json | None, post_type: str) -> Json:
        content = self.document.content
        parts = posts.parts_to_send(self.document, exists=post is not None)
        values = self._place(post, post_type) if "path" in parts else {}
        if "title" in parts:
            values["title"] = posts.as_html(content.title)
        if "description" in parts:
            values["excerpt"] = posts.as_html(content.description)
        if "date" in parts and content.date:
            values |= posts.date_values(content.date)
        if "author" in parts and content.author:
            values |= self._author(content.author)
        for name in sorted(parts & {"categories", "tags"}):
            taxonomy = self.profile.taxonomy(name)
            if taxonomy and post_type in taxonomy.types:
                values[taxonomy.field] = self.terms(name, getattr(content, name))
            elif getattr(content, name):
                self.warnings.append(f"A “{post_type}” has no {name} there, so they were left out.")
        text, featured = bool(parts & {"html", "shortcodes"}), "image" in parts
        if text or featured or content.image_alt != self._earlier_alt:
            values |= self._text_and_images(text=text, featured=featured)
        return values

    def terms(self, taxonomy_name: str, names: list[str]) -> list[int]:
        taxonomy = self.profile.taxonomy(taxonomy_name)
        assert taxonomy
        return [references.term_id(self.client, taxonomy, name, self.guard) for name in names]

    @property
    def _earlier_alt(self) -> str:
        return self.document.confirmed.content.image_alt if self.document.confirmed else ""

    def _place(self, post: Json | None, post_type: str) -> Json:
        """Return the post's slug and parent, or raise `SiteConflict` if another has them.

        WordPress would take a slug that is in use, and quietly add -2.
        """
        kind, path = self.profile.types[post_type], self.document.content.path
        slug = posts.slugs_in(path)[-1]
        parent = (
            0 if post_type == "post" else references.parent_id(self.client, post_type, kind, path)
        )
        shares_the_root = post_type in posts.CORE_TYPES and not parent
        for name in posts.CORE_TYPES if shares_the_root else [post_type]:
            # A draft of the other type holds no slug of ours, and not every role may see one.
            query = {"status": "any", "context": "edit"} if name == post_type else {}
            for other in self.client.many(self.profile.types[name].route, slug=slug, **query):
                if other.get("parent", 0) == parent and not (post and other["id"] == post["id"]):
                    theirs = as_listed(other, self.site.base_url)
                    raise SiteConflict(self.site.name, theirs, own=False)
        return {"slug": slug} | ({"parent": parent} if kind.nests else {})

    def _author(self, name: str) -> Json:
        user = self.options.authors.get(name, "")
        if user.isdecimal() and not self.profile.lists_users:
            return {"author": int(user)}
        if not self.profile.lists_users:
            self.warnings.append(NO_USERS.format(self.site.name, name))
        elif found := references.author_id(self.client, user or name):
            return {"author": found}
        elif user.isdecimal():
            return {"author": int(user)}
        else:
            self.warnings.append(f"{self.site.name} has no author “{name}”, so that was left out.")
        return {}

    def _text_and_images(self, *, text: bool, featured: bool) -> Json:
        content = self.document.content
        media = {
            self.site.url_for(path): references.medium(self.client, self.document, path, self.guard)
            for path in content.images
        }
        if cover := media.get(content.image):
            self._describe(cover)
        elif featured and content.image:
            self.warnings.append(NOT_COPIED)
        html = images.readdressed(content.html, {url: m["source_url"] for url, m in media.items()})
        values: Json = {"content": posts.body_of(self.document, html)} if text else {}
        return values | ({"featured_media": cover["id"] if cover else 0} if featured else {})

    def _describe(self, medium: Json) -> None:
        """Give an upload our alt text. It has one for all pages, so another page's stays."""
        ours, there = self.document.content.image_alt, unescape(medium.get("alt_text", ""))
        if there in ("", self._earlier_alt) and there != ours:
            self.guard()
            self.client.post(f"media/{medium['id']}", {"alt_text": ours.replace("<", "&lt;")})
        elif ours and there != ours:
            self.warnings.append(f"The featured image keeps the alt text that it has: “{there}”.")
