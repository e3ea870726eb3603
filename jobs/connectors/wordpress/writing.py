"""One write of one document: find its post, check that nobody else has changed it, and send."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from html import escape

from jobs.connectors.wordpress import posts, references
from jobs.connectors.wordpress.client import Client, Json
from jobs.connectors.wordpress.finding import changed_by_others, find, receipt_for
from jobs.connectors.wordpress.options import WordPressOptions
from jobs.sdk import Connector, Document, Receipt, SiteConflict, StepError

NOT_OURS = "edited"
"""A stamp that matches no post, so that the next write meets the edit that this one passed by."""


@dataclass
class Writing:
    site: Connector
    options: WordPressOptions
    client: Client
    document: Document
    guard: Callable[[], None]
    warnings: list[str] = field(default_factory=list)

    def withdraw(self) -> Receipt:
        """Make the post a draft, since WordPress empties its trash. That loses nobody's edit."""
        post = find(self.client, self.options, self.document)
        if post is None:
            return Receipt(stamp=NOT_OURS)
        untouched = posts.stamp_of(post) == self.document.remote_stamp
        if post["status"] in posts.WILL_SHOW:
            post = self._save(post, {"status": "draft"})
        return Receipt(
            remote_id=str(post["id"]), stamp=posts.stamp_of(post) if untouched else NOT_OURS
        )

    def publish(self) -> Receipt:
        content, post = self.document.content, find(self.client, self.options, self.document)
        if theirs := changed_by_others(post, self.document, self.site.base_url):
            raise SiteConflict(self.site.name, theirs, own=True)
        if post and post["type"] != self._type:
            self.warnings.append(f"It stays a {post['type']}, since WordPress cannot change that.")
        is_new = post is None or (post["status"] == "draft" and not self.document.confirmed)
        if not (is_new or content.indexable):
            raise self._cannot_unlist("The page is as it was.")
        values = self._values(post)
        if post and not is_new:
            return self._published(self._save(post, values | {"status": "publish"}))

        draft = self._save(post, values | {"status": "draft"})
        try:
            if posts.slug_of(draft) != self._slug:
                message = f"{self.site.name} changed the slug to “{draft['slug']}”, so it is taken."
                raise StepError("cms_conflict", message, field="path")
            if not content.indexable:
                raise self._cannot_unlist("It is stored there, but is not public.")
            return self._published(self._save(draft, {"status": "publish"}))
        except StepError as error:
            error.staged = error.staged or receipt_for(draft)
            raise

    @property
    def _type(self) -> str:
        return self.options.type_of(self.document.content.post_type)

    @property
    def _slug(self) -> str:
        return posts.slugs_in(self.document.content.path)[-1]

    def _save(self, post: Json | None, values: Json) -> Json:
        self.guard()
        route = f"{posts.ROUTES[post['type']]}/{post['id']}" if post else posts.ROUTES[self._type]
        return self.client.post(route, values)

    def _published(self, post: Json) -> Receipt:
        if post["status"] != "publish":
            message = (
                f"{self.site.name} saved the page as “{post['status']}”, and did not publish it."
            )
            error = StepError("content_refused", message)
            error.staged = receipt_for(post)
            raise error
        if posts.slug_of(post) != self._slug:
            self.warnings.append(f"WordPress changed its slug to “{post['slug']}”.")
        return replace(receipt_for(post), warnings=tuple(self.warnings))

    def _values(self, post: Json | None) -> Json:
        content = self.document.content
        parts = posts.parts_to_send(self.document, exists=post is not None)
        is_page = (post["type"] if post else self._type) == "page"
        values = self._place(post, is_page) if "path" in parts else {}
        if "title" in parts:
            values["title"] = posts.as_html(content.title)
        if "description" in parts:
            values["excerpt"] = posts.as_html(content.description)
        if "date" in parts and content.date:
            values["date_gmt"] = content.date[:19]
        if "author" in parts and content.author:
            values |= self._author(content.author)
        for taxonomy in () if is_page else sorted(parts & {"categories", "tags"}):
            names = getattr(content, taxonomy)
            values[taxonomy] = [
                references.term_id(self.client, taxonomy, n, self.guard) for n in names
            ]
        if "html" in parts or "image" in parts:
            values |= self._text_and_images(text="html" in parts, featured="image" in parts)
        return values

    def _place(self, post: Json | None, is_page: bool) -> Json:
        """Return the post's slug and parent, or raise `SiteConflict` if another has them.

        WordPress would take a slug that is in use, and quietly add -2.
        """
        parent = references.parent_id(self.client, self.document.content.path) if is_page else 0
        for route in ["pages"] if parent else posts.ROUTES.values():
            # A draft of the other type holds no slug of ours, and not every role may see one.
            same_type = route == posts.ROUTES["page" if is_page else "post"]
            query = {"status": "any", "context": "edit"} if same_type else {}
            for other in self.client.many(route, slug=self._slug, **query):
                if other.get("parent", 0) == parent and not (post and other["id"] == post["id"]):
                    theirs = posts.as_post(other, self.site.base_url)
                    raise SiteConflict(self.site.name, theirs, own=False)
        return {"slug": self._slug} | ({"parent": parent} if is_page else {})

    def _author(self, name: str) -> Json:
        if found := references.author_id(self.client, self.options.authors.get(name, name)):
            return {"author": found}
        self.warnings.append(f"{self.site.name} has no author “{name}”, so that was left out.")
        return {}

    def _text_and_images(self, *, text: bool, featured: bool) -> Json:
        content = self.document.content
        html, featured_id = content.html, 0
        for path in content.images:
            url = self.site.url_for(path)
            medium = references.medium(self.client, self.document, path, self.guard)
            html = html.replace(f'src="{url}"', f'src="{escape(medium["source_url"])}"')
            featured_id = medium["id"] if url == content.image else featured_id
        if featured and content.image and not featured_id:
            self.warnings.append(
                "The featured image was left out: it must be imported with the page."
            )
        values: Json = {"content": posts.body_of(self.document, html)} if text else {}
        return values | ({"featured_media": featured_id} if featured else {})

    def _cannot_unlist(self, then: str) -> StepError:
        noindex = "noindex" in self.document.content.robots
        what = (
            "keep a page out of search engines" if noindex else "give a page another canonical URL"
        )
        field_name = "robots" if noindex else "canonical"
        return StepError("cannot_unlist", f"WordPress cannot {what}. {then}", field=field_name)
