from jobs.models.absence import Absence
from jobs.models.alert import Alert, AlertKind, Channel, Message
from jobs.models.asset import Asset
from jobs.models.attachment import Attachment
from jobs.models.attempt import Attempt, Outcome
from jobs.models.batch import Batch, BatchItem, BatchState, Forecast, Result
from jobs.models.blob import Blob
from jobs.models.counts import JobCount, PageCount
from jobs.models.credential import Credential
from jobs.models.dependency import Dependency
from jobs.models.event import Action, Event
from jobs.models.failure import Failure
from jobs.models.job import Job
from jobs.models.lease import Lease
from jobs.models.monitoring import Finding, HostTurn, LinkStatus, Measurement
from jobs.models.notification import Notification
from jobs.models.override import Override
from jobs.models.page import Page, Visibility
from jobs.models.page_link import PageLink
from jobs.models.pipeline import Pipeline, PipelineVersion, Site
from jobs.models.presence import Presence
from jobs.models.rerun import Rerun
from jobs.models.reservation import Reservation
from jobs.models.review import Decision, Review
from jobs.models.revision import Revision, WriteIntent
from jobs.models.rule import Rule
from jobs.models.saved_view import SavedView
from jobs.models.site_post import SitePost, SiteStatus
from jobs.models.sitemap import SitemapChange
from jobs.models.states import Priority, Scope, Stage, State
from jobs.models.stay import Stay
from jobs.models.suggestion import Ask, ModelSuggestion, TokenUse
from jobs.models.tally import AttemptTally, Bookmark, Grain
from jobs.models.thread import Thread
from jobs.models.upload import Upload, UploadPart
from jobs.models.work import Work

__all__ = [
    "Absence",
    "Action",
    "Alert",
    "AlertKind",
    "Ask",
    "Asset",
    "Attachment",
    "Attempt",
    "AttemptTally",
    "Batch",
    "BatchItem",
    "BatchState",
    "Blob",
    "Bookmark",
    "Channel",
    "Credential",
    "Decision",
    "Dependency",
    "Event",
    "Failure",
    "Finding",
    "Forecast",
    "Grain",
    "HostTurn",
    "Job",
    "JobCount",
    "Lease",
    "LinkStatus",
    "Measurement",
    "Message",
    "ModelSuggestion",
    "Notification",
    "Outcome",
    "Override",
    "Page",
    "PageCount",
    "PageLink",
    "Pipeline",
    "PipelineVersion",
    "Presence",
    "Priority",
    "Rerun",
    "Reservation",
    "Result",
    "Review",
    "Revision",
    "Rule",
    "SavedView",
    "Scope",
    "Site",
    "SitePost",
    "SiteStatus",
    "SitemapChange",
    "Stage",
    "State",
    "Stay",
    "Thread",
    "TokenUse",
    "Upload",
    "UploadPart",
    "Visibility",
    "Work",
    "WriteIntent",
]
