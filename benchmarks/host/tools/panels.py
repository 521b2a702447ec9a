"""The peers that record requests."""

from django.urls import include, path

from benchmarks.host.tools import KEEP, Tool


class Bare(Tool):
    """The project alone."""


class Orbit(Tool):
    def configure(self, settings):
        settings["INSTALLED_APPS"].append("orbit")
        settings["MIDDLEWARE"].insert(0, "orbit.middleware.OrbitMiddleware")
        settings["ORBIT_CONFIG"] = {"STORAGE_LIMIT": KEEP}

    def urlpatterns(self):
        return [path("orbit/", include("orbit.urls"))]

    def recorded(self):
        from orbit.models import OrbitEntry

        entries = OrbitEntry.objects
        return {
            "requests": entries.filter(type="request").count(),
            "queries": entries.filter(type="query", payload__sql__icontains="host_product").count(),
            "logs": entries.filter(type="log", payload__logger="shop").count(),
        }


class Silk(Tool):
    def configure(self, settings):
        settings["INSTALLED_APPS"].append("silk")
        settings["MIDDLEWARE"].insert(0, "silk.middleware.SilkyMiddleware")
        # Pruning is off, as its documentation allows, which only makes it quicker.
        settings.update(SILKY_MAX_RECORDED_REQUESTS=KEEP, SILKY_MAX_RECORDED_REQUESTS_CHECK_PERCENT=0)

    def urlpatterns(self):
        return [path("silk/", include("silk.urls", namespace="silk"))]

    def recorded(self):
        from silk.models import Response, SQLQuery

        return {"requests": Response.objects.count(), "queries": SQLQuery.objects.count()}


class Toolbar(Tool):
    def configure(self, settings):
        settings["INSTALLED_APPS"].append("debug_toolbar")
        settings["MIDDLEWARE"].insert(0, "debug_toolbar.middleware.DebugToolbarMiddleware")
        settings.update(INTERNAL_IPS=["127.0.0.1"], DEBUG_TOOLBAR_CONFIG={"RESULTS_CACHE_SIZE": KEEP})

    def urlpatterns(self):
        from debug_toolbar.toolbar import debug_toolbar_urls

        return debug_toolbar_urls()

    def recorded(self):
        from debug_toolbar.store import get_store

        store = get_store()
        panels = [store.panel(id, "SQLPanel") for id in store.request_ids()]
        return {"requests": len(panels), "queries": sum(len(panel.get("queries", ())) for panel in panels)}
