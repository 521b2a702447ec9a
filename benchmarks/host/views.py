import json
import logging

from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from benchmarks.host import site
from benchmarks.host.models import Product

logger = logging.getLogger("shop")


@csrf_exempt
def order(request):
    return JsonResponse({"accepted": True, "order": json.loads(request.body)})


def products(request):
    first, queries, logs = (int(request.GET[name]) for name in ("first", "queries", "logs"))
    found = [Product.objects.get(pk=(first + n) % site.PRODUCTS + 1) for n in range(queries)]
    for product in found[:logs]:
        logger.info("Showing %s at %d", product.name, product.price)
    return render(request, "products.html", {"products": found})


@csrf_exempt
def ask(request):
    from benchmarks.host import model

    product = Product.objects.get(pk=len(request.body) % site.PRODUCTS + 1)
    logger.info("Asking about %s", product.name)
    return HttpResponse(model.post(request.body), content_type="application/json")


def everything(request):
    """Puts something in every panel, makes a large run, and fails."""
    from django.core.cache import cache
    from django.core.mail import send_mail

    import traces

    products(request)
    cache.get_or_set("offers", "none")
    send_mail(
        "Your order",
        "It has left.",
        "shop@example.com",
        ["ada@example.com"],
        html_message="<p>It has left.</p>",
    )
    with traces.run("stock check"):
        for n in range(int(request.GET["queries"])):
            with traces.tool("count"):
                Product.objects.filter(price=n).count()
    raise LookupError("The stock does not add up.")


urlpatterns = [
    path("orders/", order),
    path("products/", products),
    path("ask/", ask),
    path("everything/", everything),
    *site.tool.urlpatterns(),
]
