"""A Django project that has never heard of Warlock."""

FILES = {
    "manage.py": """
import os, sys
os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
from django.core.management import execute_from_command_line
execute_from_command_line(sys.argv)
""",
    "job.py": """
import os, django
os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
django.setup()
from django.conf import settings
print(*settings.INSTALLED_APPS, *settings.MIDDLEWARE)
""",
    "shop/__init__.py": "",
    "shop/settings.py": """
from pathlib import Path
BASE_DIR = Path(__file__).parents[1]
DEBUG, SECRET_KEY, ROOT_URLCONF = True, "x", "shop.urls"
INSTALLED_APPS = ("shop",)
""",
    "shop/urls.py": """
import os
from django.http import HttpResponse
from django.urls import path

def ask(request):
    import httpx
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}
    return HttpResponse(httpx.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body).text)

urlpatterns = [path("", lambda request: HttpResponse("first")), path("ask/", ask)]
""",
    "shop/tests.py": """
from django.test import SimpleTestCase

class Home(SimpleTestCase):
    def test_home(self):
        self.assertContains(self.client.get("/"), "first")
""",
}


def make_project(folder, more_settings=""):
    (folder / "shop").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text + more_settings * name.endswith("settings.py"))
    return folder
