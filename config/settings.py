"""Settings come from the environment. docs/operations.md lists the variables."""

from pathlib import Path

import django_stubs_ext
import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from config import backends
from config.home import make_home, signing_key

django_stubs_ext.monkeypatch()  # Lets ModelAdmin and the like take type arguments.
env = environ.Env()


def seconds(name: str, default: float) -> float:
    try:
        if (value := float(env.str(name, "") or default)) > 0:
            return value
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} must be a number of seconds above zero.")


MENDERY_HOME = make_home()
MENDERY_PRIVATE = MENDERY_HOME / ".private"
MENDERY_LEASE_SECONDS = seconds("MENDERY_LEASE_SECONDS", 30)
MENDERY_CLAIM_SECONDS = seconds("MENDERY_CLAIM_SECONDS", 3600)
MENDERY_PLUGINS = ["jobs.steps", "jobs.connectors", *env.list("MENDERY_PLUGINS", default=[])]
MENDERY_COMMANDS_FILE = env.str("MENDERY_COMMANDS_FILE", "")

# Not MENDERY_SECRET_KEY: a site may name any MENDERY_SECRET_* variable as its credential.
SECRET_KEY = env.str("MENDERY_SIGNING_KEY", "") or signing_key(MENDERY_PRIVATE)
DEBUG = env.bool("MENDERY_DEBUG", False)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *env.list("MENDERY_HOSTS", default=[])]

DATABASES = {
    "default": backends.database(
        env.str("MENDERY_DATABASE_URL", ""), MENDERY_PRIVATE, MENDERY_LEASE_SECONDS
    )
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

MENDERY_BROKER_URL = env.str("MENDERY_BROKER_URL", "")
MENDERY_BROKER_OPTIONS = backends.broker_options(MENDERY_BROKER_URL)

INSTALLED_APPS = [
    "config",
    "repair",
    "jobs",
    "jobs.accounts",
    "repair.admin_site.EngineersAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "simple_history",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "repair.middleware.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"

# In a wheel the asset folders are inside this package; in a checkout they are beside it.
PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "repair.templatetags.console",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # No collectstatic step, so an installed wheel just runs.

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "queue"
LOGOUT_REDIRECT_URL = "login"
# Cookies ignore ports: the default names would clash with other Django sites on localhost.
SESSION_COOKIE_NAME = "mendery_session"
DATA_UPLOAD_MAX_MEMORY_SIZE = 20_000_000  # The largest page, percent-encoded.

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}
SIMPLE_HISTORY_REVERT_DISABLED = True

TIME_ZONE = "UTC"
USE_I18N = False

MENDERY_URL = env.str("MENDERY_URL", "http://127.0.0.1:8000").rstrip("/")
MENDERY_SENDS_MAIL = bool(env.str("MENDERY_EMAIL_URL", ""))
vars().update(backends.email(env.str("MENDERY_EMAIL_URL", "")))
DEFAULT_FROM_EMAIL = env.str("MENDERY_EMAIL_FROM", "Mendery <mendery@localhost>")

LOG_FORMAT = env.str("MENDERY_LOG_FORMAT", "") or "plain"
if LOG_FORMAT not in ("plain", "json"):
    raise ImproperlyConfigured("MENDERY_LOG_FORMAT must be plain or json.")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "jobs.logs.Plain"}, "json": {"()": "jobs.logs.Json"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": env.str("MENDERY_LOG_LEVEL", "WARNING").upper()},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "httpx": {"level": "WARNING"},  # It logs whole URLs, which can hold a secret.
    },
}
