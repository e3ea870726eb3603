"""The product's settings, in a home of their own. MENDERY_TEST_DATABASE chooses the database."""

import atexit
import gc
import os
import shutil
import tempfile

from tests.support.servers import free_port

for name in [n for n in os.environ if n.startswith("MENDERY_") and "_TEST_" not in n]:
    del os.environ[name]

home = os.environ["MENDERY_HOME"] = tempfile.mkdtemp(prefix="mendery-tests-")
atexit.register(shutil.rmtree, home, ignore_errors=True)
os.environ["MENDERY_PLUGINS"] = "tests.support.plugin"
os.environ["NO_PROXY"] = "127.0.0.1,localhost"
if os.environ.get("MENDERY_TEST_DATABASE") == "postgresql":
    os.environ["MENDERY_DATABASE_URL"] = f"postgresql://mendery@127.0.0.1:{free_port()}/postgres"

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASES  # noqa: E402

if "MENDERY_DATABASE_URL" not in os.environ:
    # A file, which threads and worker processes can share.
    DATABASES["default"]["TEST"] = {"NAME": f"{home}/tests.sqlite3"}
    # Savepoints have unique names, which push every other statement out of the usual 128.
    DATABASES["default"]["OPTIONS"]["cached_statements"] = 5000
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA temp_store=MEMORY"
PASSWORD_HASHERS = ["tests.support.hashers.QuickHasher"]
WHITENOISE_AUTOREFRESH = True  # Otherwise each test client begins by listing every static file.
# A test process keeps so much that the usual 700 costs a tenth of its time.
gc.set_threshold(50_000)
