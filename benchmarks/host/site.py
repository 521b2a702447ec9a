"""Sets up the project, as `startproject` would, with one tool added."""

import io
import sys
import threading
import time
from importlib import import_module
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application

PRODUCTS = 200

tool = None
application = None


def start(name, folder, endpoint=None):
    """`endpoint` is the loopback address that an exporting tool sends to."""
    global tool, application
    module, _, kind = name.partition(":")
    tool = getattr(import_module(f"{__package__}.tools.{module}"), kind)(Path(folder), endpoint)
    values = _settings(Path(folder))
    tool.configure(values)
    settings.configure(**values)
    django.setup()
    tool.instrument()
    application = get_wsgi_application()


def migrate():
    from benchmarks.host.models import Product

    call_command("migrate", run_syncdb=True, verbosity=0)
    if not Product.objects.exists():
        Product.objects.bulk_create(
            Product(name=f"Café table no. {n}", price=n * 7 % 90 + 5) for n in range(PRODUCTS)
        )


def serve(port):
    arguments = ("runserver", f"127.0.0.1:{port}", "--noreload", "--skip-checks")
    threading.Thread(target=call_command, args=arguments, daemon=True).start()


def fetch(target, body=b""):
    """Pass a request to the WSGI application as a server would. Returns the status and the body."""
    path, _, query = target.partition("?")
    environ = {
        "REQUEST_METHOD": "POST" if body else "GET",
        "PATH_INFO": path,
        "QUERY_STRING": query,
        "CONTENT_TYPE": "application/json" if body else "text/plain",
        "CONTENT_LENGTH": str(len(body)),
        "wsgi.input": io.BytesIO(body),
        **_ENVIRON,
    }
    response = application(environ, lambda status, headers: None)
    try:
        return response.status_code, b"".join(response)
    finally:
        response.close()


def flush():
    tool.flush()


def recorded():
    tool.flush()
    return tool.recorded()


def stored_bytes():
    tool.flush()
    return tool.stored_bytes()


def peak_memory_mb():
    """`getrusage` would give the parent's peak, if that was higher."""
    [line] = (line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return int(line.split()[1]) * 1024 / 1e6


def cpu_seconds():
    return time.process_time()


def command(*arguments):
    call_command(*arguments)


_ENVIRON = {
    "SERVER_NAME": "localhost",
    "SERVER_PORT": "8000",
    "SERVER_PROTOCOL": "HTTP/1.1",
    "REMOTE_ADDR": "127.0.0.1",
    "HTTP_HOST": "localhost:8000",
    "HTTP_ACCEPT": "text/html,application/json;q=0.9,*/*;q=0.8",
    "HTTP_ACCEPT_ENCODING": "identity",
    "HTTP_ACCEPT_LANGUAGE": "en-GB,en;q=0.9,fr;q=0.7",
    "HTTP_COOKIE": "theme=dark; basket=3",
    "HTTP_USER_AGENT": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "wsgi.url_scheme": "http",
    "wsgi.errors": sys.stderr,
}


def _settings(folder):
    contrib = ("auth", "contenttypes", "sessions", "messages", "staticfiles")
    return {
        "DEBUG": True,
        "SECRET_KEY": "only for benchmarks",
        "ROOT_URLCONF": "benchmarks.host.views",
        "EMAIL_BACKEND": "django.core.mail.backends.locmem.EmailBackend",
        "STATIC_URL": "static/",
        "DEFAULT_AUTO_FIELD": "django.db.models.BigAutoField",
        "DATABASES": {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "db.sqlite3"}},
        "INSTALLED_APPS": [*(f"django.contrib.{name}" for name in contrib), "benchmarks.host"],
        "MIDDLEWARE": [
            "django.middleware.security.SecurityMiddleware",
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.common.CommonMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
            "django.middleware.clickjacking.XFrameOptionsMiddleware",
        ],
        "TEMPLATES": [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
        "LOGGING": {
            "version": 1,
            "disable_existing_loggers": False,
            "handlers": {"none": {"class": "logging.NullHandler"}},
            "loggers": {"shop": {"level": "INFO", "handlers": ["none"]}},
        },
    }
