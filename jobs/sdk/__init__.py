"""What a step or a connector is. This is Mendery's only public Python interface."""

from jobs.sdk import http
from jobs.sdk.codes import FailureCode, FailureType, Handling, register_code
from jobs.sdk.connector import Connector, SiteOptions
from jobs.sdk.context import StepContext
from jobs.sdk.documents import (
    Content,
    Document,
    Holding,
    Image,
    Note,
    Post,
    PostStatus,
    Receipt,
    Shown,
)
from jobs.sdk.errors import SiteConflict, StepError
from jobs.sdk.problem import Problem
from jobs.sdk.registry import connector, register_step, step
from jobs.sdk.secrets import SecretName, secret
from jobs.sdk.steps import Effect, Outputs, Setup, Step

__all__ = [
    "Connector",
    "Content",
    "Document",
    "Effect",
    "FailureCode",
    "FailureType",
    "Handling",
    "Holding",
    "Image",
    "Note",
    "Outputs",
    "Post",
    "PostStatus",
    "Problem",
    "Receipt",
    "SecretName",
    "Setup",
    "Shown",
    "SiteConflict",
    "SiteOptions",
    "Step",
    "StepContext",
    "StepError",
    "connector",
    "http",
    "register_code",
    "register_step",
    "secret",
    "step",
]
