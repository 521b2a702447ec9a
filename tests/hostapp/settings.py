"""An ordinary Django project with Warlock's two documented lines.

HOSTAPP_DIR holds its database. HOSTAPP_SETTINGS, a JSON object, replaces any setting.
"""

import json
import os
from pathlib import Path

BASE_DIR = Path(os.environ["HOSTAPP_DIR"])
SECRET_KEY = "only-for-tests"
DEBUG = True
ALLOWED_HOSTS = ["*"]
ROOT_URLCONF = "tests.hostapp.urls"
WSGI_APPLICATION = "tests.hostapp.wsgi.application"
STATIC_URL = "/static/"
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": BASE_DIR / "host.sqlite3"}}

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "tests.hostapp",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

if not os.environ.get("HOSTAPP_WITHOUT_WARLOCK"):
    INSTALLED_APPS = [*INSTALLED_APPS, "traces", "devtools"]
    MIDDLEWARE = ["devtools.middleware.WarlockMiddleware", *MIDDLEWARE]

globals().update(json.loads(os.environ.get("HOSTAPP_SETTINGS", "{}")))
