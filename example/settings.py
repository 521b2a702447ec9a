"""Settings of the example. It is for development only."""

import os
from pathlib import Path

# Where the example's database and Warlock's data folder go.
BASE_DIR = Path(os.environ.get("EXAMPLE_DIR") or Path(__file__).resolve().parent.parent)

DEBUG = True
SECRET_KEY = "the-example-is-not-secret"
ROOT_URLCONF = "example.desk.urls"
ASGI_APPLICATION = "example.asgi.application"
STATIC_URL = "/static/"
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DEFAULT_FROM_EMAIL = "support@example.com"
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": BASE_DIR / "example.sqlite3"}}
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"desk": {"class": "logging.StreamHandler"}},
    "loggers": {"example.desk": {"handlers": ["desk"], "level": "INFO"}},
}

INSTALLED_APPS = ["daphne", "django.contrib.staticfiles", "example.desk"]
MIDDLEWARE = ["django.middleware.common.CommonMiddleware", "django.middleware.csrf.CsrfViewMiddleware"]

# These two lines install Warlock.
INSTALLED_APPS = [*INSTALLED_APPS, "traces", "devtools"]
MIDDLEWARE = ["devtools.middleware.WarlockMiddleware", *MIDDLEWARE]

# The desk talks to the bundled scripted provider unless EXAMPLE_OPENAI_URL names a real server.
# It never reads OPENAI_API_KEY or ANTHROPIC_API_KEY.
DESK_OPENAI_URL = os.environ.get("EXAMPLE_OPENAI_URL", "").strip()
DESK_OPENAI_KEY = os.environ.get("EXAMPLE_OPENAI_KEY", "").strip() or "none"
DESK_MODEL = os.environ.get("EXAMPLE_MODEL", "").strip() or "gpt-5.4-mini"
DESK_SPECIALIST_MODEL = "claude-sonnet-4-6"
DESK_PERSONA = "You are the support assistant of an outdoor gear shop. Be brief, warm and exact."

if not DESK_OPENAI_URL:
    # The scripted provider stands in for two companies, under two host names. Price it as they would.
    WARLOCK = {"PROVIDERS": {"127.0.0.1": "openai", "localhost": "anthropic"}}
