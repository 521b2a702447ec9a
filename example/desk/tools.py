"""What the assistant can do. Each function's docstring is the description that the model reads."""

import inspect
import json
import logging
from decimal import Decimal

from django.core.cache import cache
from django.core.mail import send_mail
from django.template.loader import render_to_string

from example.desk.models import Order

logger = logging.getLogger(__name__)


def lookup_order(number: int) -> dict:
    """Get an order's status and total."""
    order = Order.objects.get(number=number)
    return {"status": order.status, "total": str(order.total)}


def list_items(number: int) -> dict:
    """List the products in an order."""
    items = Order.objects.get(number=number).items.all()
    # An N+1 query, left in for Warlock to find. The fix is select_related("product").
    return {"items": [item.product.name for item in items]}


def track_parcel(number: int) -> dict:
    """Get the carrier's latest scan of an order's parcel."""
    scan = cache.get(f"scan:{number}")
    if scan is None:
        logger.warning("No cached scan for order %s", number)
        scan = Order.objects.get(number=number).last_scan
        cache.set(f"scan:{number}", scan, timeout=60)
    return {"scan": scan}


def email_customer(number: int, message: str) -> dict:
    """Send a message to the address on an order."""
    order = Order.objects.get(number=number)
    html = render_to_string("desk/mail.html", {"order": order, "message": message})
    send_mail(f"Your order {number}", message, None, [order.email], html_message=html)
    logger.info("Mailed the customer of order %s", number)
    return {"sent": True}


def returnable_items(number: int) -> dict:
    """List the SKUs of an order that can be returned or exchanged."""
    items = Order.objects.get(number=number).items.order_by("pk")
    return {"skus": list(items.values_list("product__sku", flat=True))}


def arrange_exchange(number: int, sku: str, size: str) -> dict:
    """Exchange an item for another size."""
    subject = f"Exchange {sku} for size {size}"
    ticket, _ = Order.objects.get(number=number).tickets.get_or_create(subject=subject)
    return {"ticket": ticket.pk}


def issue_refund(number: int, amount: str) -> dict:
    """Refund an amount in dollars. Staff must approve it."""
    order = Order.objects.get(number=number)
    order.refunded = min(Decimal(amount), order.total)
    order.save(update_fields=["refunded"])
    logger.info("Refunded $%s on order %s", order.refunded, number)
    return {"refunded": str(order.refunded)}


TOOLS = {
    tool.__name__: tool
    for tool in (
        lookup_order,
        list_items,
        track_parcel,
        email_customer,
        returnable_items,
        arrange_exchange,
        issue_refund,
    )
}
NEEDS_APPROVAL = {"issue_refund"}
JSON_TYPES = {int: "integer", str: "string"}


def schemas(messages: list[dict]) -> list[dict]:
    """Describe the tools. Once the returnable SKUs are known, an exchange can name no other."""
    functions = {name: describe(tool) for name, tool in TOOLS.items()}
    for message in messages:
        if message["role"] == "tool" and (skus := json.loads(message["content"]).get("skus")):
            functions["arrange_exchange"]["parameters"]["properties"]["sku"]["enum"] = skus
    return [{"type": "function", "function": function} for function in functions.values()]


def describe(tool) -> dict:
    arguments = inspect.signature(tool).parameters
    properties = {name: {"type": JSON_TYPES[argument.annotation]} for name, argument in arguments.items()}
    parameters = {"type": "object", "properties": properties, "required": list(arguments)}
    return {"name": tool.__name__, "description": tool.__doc__, "parameters": parameters}
