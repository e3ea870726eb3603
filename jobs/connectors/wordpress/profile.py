"""What a WordPress site has: its post types, taxonomies, plugins and time zone.

It is stored, since forms and previews need it and may make no request.
"""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel

from jobs.connectors.wordpress import permalinks, replies
from jobs.connectors.wordpress.client import PLUGIN_ROUTE, Client, Json
from jobs.sdk import StepError
from jobs.sdk.connector import Memory

TRUSTED_FOR = timedelta(hours=1)
SEO_PLUGINS = {"yoast/v1": "yoast", "rankmath/v1": "rank_math"}


class PostType(BaseModel):
    route: str
    nests: bool = False
    has_text: bool = True
    is_public: bool = True
    needs: list[str] = []
    """The capabilities that publishing takes."""
    permalink: str = ""
    """In WordPress's own notation, such as https://site.example/%year%/%postname%/."""


class Taxonomy(BaseModel):
    field: str
    """Its name in a post."""
    route: str
    nests: bool = False
    types: list[str] = ["post"]


class Profile(BaseModel):
    """As it stands, it is what every WordPress has."""

    types: dict[str, PostType] = {
        "post": PostType(route="posts", needs=["publish_posts", "edit_others_posts"]),
        "page": PostType(route="pages", nests=True, needs=["publish_pages", "edit_others_pages"]),
    }
    taxonomies: dict[str, Taxonomy] = {
        "category": Taxonomy(field="categories", route="categories", nests=True),
        "post_tag": Taxonomy(field="tags", route="tags"),
    }
    seo: str = "none"
    """One of: yoast, rank_math, other, none."""
    plugin: str = ""
    """The version of Mendery's own, if it is there."""
    zone: str = ""
    offset_hours: float = 0
    lists_users: bool = True
    notice: str = ""
    base_url: str = ""
    read_at: datetime | None = None

    @property
    def is_recent(self) -> bool:
        return self.read_at is not None and datetime.now(UTC) - self.read_at < TRUSTED_FOR

    @property
    def sets_all_seo(self) -> bool:
        return self.seo == "rank_math" or (bool(self.plugin) and self.seo != "other")

    @property
    def seo_route(self) -> str:
        """The way that SEO values take. When it changes, they may have to be sent again."""
        return f"{self.seo}+mendery" if self.plugin else self.seo

    @property
    def time_zone(self) -> tzinfo:
        with suppress(ZoneInfoNotFoundError, ValueError):
            return ZoneInfo(self.zone)
        return timezone(timedelta(hours=self.offset_hours))

    def taxonomy(self, name: str) -> Taxonomy | None:
        """Find a taxonomy by its own name, or by its name in a post."""
        by_field = {each.field: each for each in self.taxonomies.values()}
        return self.taxonomies.get(name) or by_field.get(name)


def read(client: Client) -> Profile:
    types = client.one("types", context="edit") or {}
    index = client.one("/", _fields="namespaces,timezone_string,gmt_offset") or {}
    namespaces, usual = index.get("namespaces", []), Profile()
    plugin = (client.one(PLUGIN_ROUTE) or {}) if "mendery/v1" in namespaces else {}
    taxonomies = client.one("taxonomies") or {}
    seo = next((name for space, name in SEO_PLUGINS.items() if space in namespaces), "none")
    try:
        profile = Profile(
            types=usual.types | {n: _type(each) for n, each in types.items() if _is_content(n)},
            taxonomies={name: _taxonomy(each) for name, each in taxonomies.items()},
            seo=plugin.get("seo", seo),
            plugin=plugin.get("version", ""),
            zone=index.get("timezone_string") or "",
            offset_hours=index.get("gmt_offset") or 0,
            base_url=client.base_url,
            read_at=datetime.now(UTC),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise replies.not_wordpress(client.name, "") from error
    for name, kind in profile.types.items():
        if kind.is_public and name in types:
            given = (plugin.get("permalinks") or {}).get(name)
            kind.permalink = given or permalinks.structure_of(client, kind.route)
    profile.lists_users, profile.notice = _lists_users(client), client.notice
    return profile


def learn(client: Client, memory: Memory) -> Profile:
    known = read(client)
    memory.keep(known.model_dump(mode="json"))
    return known


def _is_content(post_type: str) -> bool:
    return post_type not in ("attachment", "nav_menu_item") and not post_type.startswith("wp_")


def _route(described: Json) -> str:
    space = described.get("rest_namespace") or "wp/v2"
    return str(described["rest_base"] if space == "wp/v2" else f"/{space}/{described['rest_base']}")


def _type(described: Json) -> PostType:
    return PostType(
        route=_route(described),
        nests=described["hierarchical"],
        has_text=described["slug"] in ("post", "page") or "editor" in described["supports"],
        is_public=described["viewable"],
        needs=[described["capabilities"][name] for name in ("publish_posts", "edit_others_posts")],
    )


def _taxonomy(described: Json) -> Taxonomy:
    return Taxonomy(
        field=described["rest_base"],
        route=_route(described),
        nests=described["hierarchical"],
        types=described["types"],
    )


def _lists_users(client: Client) -> bool:
    """Say whether the route of users answers. Security plugins remove it, or turn everyone away."""
    try:
        client.one("users/me", _fields="id")
    except StepError as error:
        if error.code in ("misconfigured", "auth_failed"):
            return False
        raise
    return True
