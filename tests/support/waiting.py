import os
import time

PATIENCE = float(
    os.environ.get("MENDERY_TEST_PATIENCE", 90)
)  # Seconds. Only a failing test waits this long.


def until(condition, what="the condition", patience=PATIENCE):
    """Poll until the condition is true, and return its value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return value
