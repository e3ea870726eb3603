"""How a step says that it failed."""

import errno
from collections.abc import Sequence
from typing import Any, Self

from jobs.sdk.documents import Post, PostStatus, Receipt
from jobs.sdk.problem import Problem
from jobs.values import Fields

__all__ = ["Problem", "SiteConflict", "StepError"]


class StepError(Exception):
    """A failure whose code, through the catalogue, decides what happens next.

    `uncertain` says that an outside write may have happened all the same. `partial` holds what
    the step had worked out, for the editor's form.
    """

    def __init__(
        self,
        code: str,
        message: str,
        *,
        field: str = "",
        endpoint: str = "",
        retry_after: float | None = None,
        uncertain: bool = False,
        partial: Fields | None = None,
    ) -> None:
        super().__init__(message)
        self.problems = [Problem(code, message, field)]
        self.endpoint = endpoint
        self.retry_after = retry_after
        self.uncertain = uncertain
        self.partial = partial or {}
        self.reservation_id: int | None = None
        # It answered another request of this attempt, so the fault may be this page's alone.
        self.service_answered = False
        # The service was not called. The job waits out `retry_after`, and spends no retry.
        self.postponed = False
        # The page got as far as a draft on the site.
        self.staged: Receipt | None = None
        # The job runs again by itself once a page is published at this path of its site.
        self.awaited_path = ""

    @property
    def code(self) -> str:
        return self.problems[0].code

    @classmethod
    def of(cls, problems: Sequence[Problem], **options: Any) -> Self:
        """Report several problems at once. The first gives the failure its code."""
        error = cls(problems[0].code, problems[0].message, **options)
        error.problems = list(problems)
        return error

    @classmethod
    def from_os_error(cls, error: OSError, **options: Any) -> Self:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return cls("disk_full", "There is no room left on the site's disk.", **options)
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            return cls("misconfigured", "Mendery may not write to the site's folder.", **options)
        message = f"The site's folder could not be used: {error.strerror}."
        return cls("dependency_unavailable", message, **options)


class SiteConflict(StepError):
    """Writing would overwrite other people's work. An editor sees it, and chooses.

    `own` says that the post is this page's, and not one that has the path which this page wants.
    """

    def __init__(self, site: str, post: Post, *, own: bool, **options: Any) -> None:
        if not own:
            kind = "post" if post.status == PostStatus.PUBLIC else "draft"
            message = f"{site} already has a {kind} at {post.path}: “{post.title}”."
        else:
            done = {
                PostStatus.PUBLIC: "edited this page",
                PostStatus.HIDDEN: "edited this page, or made it a draft,",
                PostStatus.TRASHED: "moved this page to the trash",
                PostStatus.DELETED: "deleted this page",
            }
            message = f"Someone has {done[PostStatus(post.status)]} on {site}."
        super().__init__("cms_conflict", message, field="" if own else "path", **options)
        self.post, self.own = post, own
