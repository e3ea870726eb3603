"""Steps that fail on request. Workers load them through MENDERY_PLUGINS, like any team's own."""

import ctypes
import errno
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from jobs.sdk import Connector, Effect, Post, StepError, connector, step

SCRIPT = []
"""In this process: what the next calls of `scripted`, `unsafe` or `calling` do, in order."""


def follow_script(context):
    action = SCRIPT.pop(0) if SCRIPT else None
    if isinstance(action, BaseException):
        raise action
    return (action(context) if action else None) or {}


step("scripted", reads=["name"], writes=["extra"])(follow_script)
step("calling", reads=["name"], dependency="api")(follow_script)
step("by_model", effects=[Effect.WRITE_WITH_MODEL])(follow_script)
step("rewriting", writes=["body"], carries_over=False)(follow_script)
step("scripted_each_run", carries_over=False)(follow_script)
step("announcing", effects=[Effect.PUBLISH])(follow_script)
step("unsafe", effects=[Effect.WRITE_ELSEWHERE], safe_to_repeat=False)(follow_script)
step("reconciling", safe_to_repeat=False, writes=["extra"], reconcile=follow_script)(follow_script)


for number in range(8):  # For the benchmarks.
    step(f"empty_{number}", quick=True)(lambda context: {})
    step(f"empty_recorded_first_{number}")(lambda context: {})


def _wait_for_signal(context):
    context.progress(0.5, "Half way")
    while not (settings.MENDERY_HOME / "go").exists():
        time.sleep(0.02)


def _ignore_the_limit(context):
    while True:
        with suppress(BaseException):
            time.sleep(60)


def _hang_in_c(context):
    """With the interpreter's lock held and the alarm blocked: no Python code runs again."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    while True:
        ctypes.PyDLL(None).sleep(600)


def _raise(error):
    raise error


ACTS = {
    "wait": _wait_for_signal,
    "sleep": lambda context: time.sleep(context.settings["seconds"]),
    "die": lambda context: os.kill(os.getpid(), signal.SIGKILL),
    "exit": lambda context: _raise(SystemExit(3)),
    "hang": lambda context: time.sleep(600),
    "hang stubbornly": _ignore_the_limit,
    "hang in C": _hang_in_c,
    "return NUL": lambda context: {"extra": "a\x00b"},
    "return NaN": lambda context: {"extra": float("nan")},
    "return 50 MB": lambda context: {"extra": "x" * 50_000_000},
    "raise NUL": lambda context: _raise(ValueError("a\x00b\ud800")),
    "raise 50 MB": lambda context: _raise(StepError("invalid_field", "\x00" * 50_000_000)),
}


def act(context):
    """Do what the page's `act` field says, and leave a line in a file for each execution."""
    with (settings.MENDERY_HOME / "executions").open("a") as log:
        log.write(f"{context.page_key}\n")
    return ACTS.get(context.text("act"), lambda context: None)(context) or {}


step("act", reads=["act"], writes=["extra"])(act)
step("act_quickly", reads=["act"], writes=["extra"], quick=True)(act)
step("act_slowly", reads=["act"], writes=["extra"], time_limit=600)(act)


@connector
class Inventoried(Connector):
    """A site that holds two posts, for tests of screens and roles that write nothing."""

    kind, has_inventory = "inventoried", True

    def list_posts(self, cursor):
        def post(n):
            where = (f"/post-{n}/", f"{self.base_url}/post-{n}/")
            return Post(
                str(n), "public", *where, f"Post {n}", html="<p>Theirs.</p>", post_type="post"
            )

        return [post(7), post(8)], ""

    def check(self):
        raise StepError("misconfigured", "This site takes no writes.")

    def publish(self, document, guard):
        self.check()

    def look_up(self, document):
        return None


def fsync_unless_full(descriptor, fsync=os.fsync):
    if Path(os.environ.get("MENDERY_HOME", ""), "disk-is-full").exists():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    fsync(descriptor)


os.fsync = fsync_unless_full
