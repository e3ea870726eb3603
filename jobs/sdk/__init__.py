"""What a step or a connector is. This is Mendery's only public Python interface."""

from jobs.sdk import http
from jobs.sdk.codes import FailureCode, FailureType, Handling, register_code
from jobs.sdk.connector import Connector, Content, Document, Holding, Receipt, SiteOptions
from jobs.sdk.context import StepContext
from jobs.sdk.errors import Problem, StepError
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
    "Outputs",
    "Problem",
    "Receipt",
    "SecretName",
    "Setup",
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
