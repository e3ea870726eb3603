"""Fetches a pipeline's source from its address, and tells what kind of file it is."""

import re
from base64 import b64encode
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import IO
from urllib.parse import urlsplit

from jobs.errors import Refusal
from jobs.intake import limits
from jobs.models import Pipeline
from jobs.pipelines import credentials
from jobs.pipelines.bound import current
from jobs.sdk import StepError
from jobs.sdk.secrets import redact, secret
from jobs.web.download import Download, Limits, download

SECONDS = 100
SHEET = re.compile(r"https://docs\.google\.com/spreadsheets/(?:u/\d+/)?d/(e/)?([\w-]+)")
SHARE_IT = "A Google sheet must be shared with anyone who has the link."
BY_MEDIA_TYPE = {"csv": ".csv", "tab-separated": ".tsv", "ndjson": ".jsonl", "jsonl": ".jsonl"}


def address_of(url: str) -> str:
    """Return the address of a pasted Google Sheets link's tab as CSV, and any other as it is."""
    if not (sheet := SHEET.match(url)) or re.search("[?&](format|output)=", url):
        return url
    tabs = re.findall(r"[#?&]gid=(\d+)", url)
    export = f"e/{sheet[2]}/pub?output=csv" if sheet[1] else f"{sheet[2]}/export?format=csv"
    return f"https://docs.google.com/spreadsheets/d/{export}{f'&gid={tabs[-1]}' if tabs else ''}"


def fetch(pipeline: Pipeline, file: IO[bytes], validators: Mapping[str, str]) -> Download:
    """Write the source to a file, unless it is unchanged. A refusal does not quote its address."""
    rules = current(pipeline).definition.source
    if not rules.url:
        raise Refusal(f"{pipeline.label} has no source at an address.")
    url, bounds = address_of(rules.url), Limits(SECONDS, limits.FILE_BYTES, rules.allow_hosts)
    try:
        typed = credentials.read(f"pipeline {pipeline}", rules.url)
        credential = typed or (secret(rules.secret_env) if rules.secret_env else "")
        header = _authorization(credential)
        return download(url, bounds, validators=validators, authorization=header, into=file)
    except StepError as error:
        said = redact(str(error).replace(url, "The source"))
        is_closed = SHEET.match(url) and "does not let" in said
        raise Refusal(f"{said} {SHARE_IT}" if is_closed else said) from error


def suffix_of(url: str, media_type: str, start: bytes) -> str:
    """Return the suffix that the source would have as a file. Refuse a web page."""
    opening = start.lstrip(b"\xef\xbb\xbf \t\r\n")
    if opening.startswith(b"<"):
        cure = SHARE_IT if SHEET.match(url) else "Check its address and its credential."
        raise Refusal(f"The source answered with a web page, such as one to sign in on. {cure}")
    if start.startswith(b"PK\x03\x04"):
        return ".xlsx"
    if (own := PurePosixPath(urlsplit(url).path).suffix.lower()) in (".jsonl", ".ndjson"):
        return own
    named = next((suffix for word, suffix in BY_MEDIA_TYPE.items() if word in media_type), "")
    return named or (".json" if opening[:1] in (b"[", b"{") or "json" in media_type else ".csv")


def _authorization(credential: str) -> str:
    if not credential or re.match(r"(Basic|Bearer|Token) ", credential, re.IGNORECASE):
        return credential
    if ":" in credential:
        return f"Basic {b64encode(credential.encode()).decode()}"
    return f"Bearer {credential}"
