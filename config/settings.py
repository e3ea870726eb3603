"""Settings come from the environment. docs/operations.md lists the variables."""

from datetime import timedelta
from pathlib import Path

import django_stubs_ext
import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from config import backends, security, sign_in
from config.home import key_in, make_home

django_stubs_ext.monkeypatch()  # Lets ModelAdmin and the like take type arguments.
env = environ.Env()


def seconds(name: str, default: float) -> float:
    try:
        if (value := float(env.str(name, "") or default)) > 0:
            return value
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} must be a number of seconds above zero.")


def whole_number(name: str, default: int) -> int:
    if (text := env.str(name, "") or str(default)).isdecimal():
        return int(text)
    raise ImproperlyConfigured(f"{name} must be a whole number.")


def yes_or_no(name: str) -> bool | None:
    """Return None if it is not set. A misspelt "yes" must not pass for a no."""
    answers = dict.fromkeys(["1", "true", "yes", "on"], True) | {"": None}
    answers |= dict.fromkeys(["0", "false", "no", "off"], False)
    if (text := env.str(name, "").strip().lower()) in answers:
        return answers[text]
    raise ImproperlyConfigured(f"{name} must be yes or no.")


MENDERY_HOME = make_home()
MENDERY_PRIVATE = MENDERY_HOME / ".private"
MENDERY_LEASE_SECONDS = seconds("MENDERY_LEASE_SECONDS", 30)
MENDERY_CLAIM_SECONDS = seconds("MENDERY_CLAIM_SECONDS", 3600)
MENDERY_PLUGINS = ["jobs.steps", "jobs.connectors", *env.list("MENDERY_PLUGINS", default=[])]
MENDERY_COMMANDS_FILE = env.str("MENDERY_COMMANDS_FILE", "")

# Not MENDERY_SECRET_KEY: a site may name any MENDERY_SECRET_* variable as its credential.
SECRET_KEY = env.str("MENDERY_SIGNING_KEY", "") or key_in(MENDERY_PRIVATE / "signing-key")
MENDERY_CREDENTIAL_KEY = env.str("MENDERY_CREDENTIAL_KEY", "") or key_in(
    MENDERY_PRIVATE / "credential-key"
)
if len(MENDERY_CREDENTIAL_KEY) < 32:
    raise ImproperlyConfigured("MENDERY_CREDENTIAL_KEY must have at least 32 random characters.")
DEBUG = env.bool("MENDERY_DEBUG", False)

MENDERY_URL = (env.str("MENDERY_URL", "") or "http://127.0.0.1:8000").rstrip("/").lower()
NAMED_HOSTS = {security.host_of(MENDERY_URL), *env.list("MENDERY_HOSTS", default=[])}
MENDERY_PUBLIC_HOSTS = sorted(NAMED_HOSTS - set(security.LOOPBACK))
ALLOWED_HOSTS = [*security.LOOPBACK, *MENDERY_PUBLIC_HOSTS]
MENDERY_HAS_TLS = MENDERY_URL.startswith("https:")
MENDERY_PROXIES = whole_number("MENDERY_PROXIES", int(MENDERY_HAS_TLS))
if MENDERY_HAS_TLS:
    vars().update(security.behind_tls(MENDERY_URL))
    if DEBUG:
        raise ImproperlyConfigured("MENDERY_DEBUG shows credentials. Unset it, or MENDERY_URL.")
    if len(SECRET_KEY) < 50:
        raise ImproperlyConfigured("MENDERY_SIGNING_KEY must have at least 50 random characters.")

DATABASES = {"default": backends.database(env.str("MENDERY_DATABASE_URL", ""), MENDERY_PRIVATE)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

MENDERY_BROKER_URL = env.str("MENDERY_BROKER_URL", "")
MENDERY_BROKER_OPTIONS = backends.broker_options(MENDERY_BROKER_URL)
MENDERY_BROKER_CA = env.str("MENDERY_BROKER_CA", "")
MENDERY_BROKER_TLS = backends.broker_tls(MENDERY_BROKER_URL, MENDERY_BROKER_CA)
MENDERY_BROKER_VERIFY = yes_or_no("MENDERY_BROKER_VERIFY")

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
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "axes",
    "django_htmx",
    "simple_history",
]

MIDDLEWARE = [
    "repair.middleware.answer_probes",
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
    "allauth.account.middleware.AccountMiddleware",
    "axes.middleware.AxesMiddleware",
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
                "repair.templatetags.frame",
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
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
PASSWORD_RESET_TIMEOUT = 3 * 24 * 3600  # Invitations too.
MENDERY_TOKEN_DAYS = whole_number("MENDERY_TOKEN_DAYS", 0)
MENDERY_REQUIRE_SECOND_FACTOR = bool(yes_or_no("MENDERY_REQUIRE_SECOND_FACTOR"))
vars().update(sign_in.ALLAUTH)
MENDERY_REQUIRE_OIDC = bool(yes_or_no("MENDERY_REQUIRE_OIDC"))
MENDERY_OIDC = sign_in.provider_in(env)
if MENDERY_REQUIRE_OIDC and not MENDERY_OIDC:
    raise ImproperlyConfigured("MENDERY_REQUIRE_OIDC needs MENDERY_OIDC_ISSUER too.")

# By name and address together, so that neither a stranger nor a colleague can lock anyone out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = AXES_ENABLE_RETRY_AFTER_HEADER = True
AXES_VERBOSE = AXES_ENABLE_ADMIN = False
AXES_CLIENT_IP_CALLABLE = "repair.middleware.client_address"
AXES_LOCKOUT_TEMPLATE = "registration/locked_out.html"

LOGIN_URL = "login"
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

TIME_ZONE = "UTC"
USE_I18N = False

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
        "axes": {"level": "ERROR"},  # It logs the name that was typed, which may be a password.
        "django.request": {"level": "ERROR"},
        "httpx": {"level": "WARNING"},  # It logs whole URLs, which can hold a secret.
    },
}
