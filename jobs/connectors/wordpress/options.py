from typing import Annotated, Literal

from pydantic import Field

from jobs.sdk import SiteOptions
from jobs.sdk.secrets import SecretNameOrTyped

CustomType = Annotated[str, Field(pattern="^[a-z0-9_-]{1,20}$")]


class WordPressOptions(SiteOptions):
    username: Annotated[str, Field(min_length=1, max_length=100, pattern="^[^:]+$")]
    password_env: SecretNameOrTyped = ""
    post_type: CustomType | Literal["post", "page"] = "post"
    authors: dict[str, str] = {}
    timeout: Annotated[float, Field(gt=0, le=300)] = 20
    settle_seconds: Annotated[float, Field(ge=0, le=3600)] = 30
    read_back: bool = True

    def type_of(self, given: str) -> str:
        """Return the post type that a page gives, or else the site's own."""
        return given or self.post_type
