from django.db import migrations

PRODUCTS = {
    "TENT-2": ("Two-person tent", 289),
    "BAG-3S": ("Three-season sleeping bag", 159),
    "MAT-AIR": ("Air mat", 79),
    "STOVE": ("Gas stove", 45),
    "LAMP": ("Head lamp", 32),
    "FILTER": ("Water filter", 38),
    "SHELL-M": ("Rain jacket, M", 149),
    "SOCKS": ("Wool socks", 18),
}
ORDERS = [
    (1042, "shipped", "at the regional depot, due tomorrow", "TENT-2 BAG-3S MAT-AIR STOVE LAMP FILTER"),
    (1043, "delivered", "delivered on Monday", "STOVE LAMP"),
    (1044, "delivered", "delivered on Tuesday", "SHELL-M SOCKS"),
    (1045, "delivered", "delivered in May", "TENT-2"),
]
TICKETS = [
    (1042, "My parcel has not moved for three days"),
    (1043, "I was charged twice"),
    (1044, "The jacket is a size too small"),
    (1045, "A seam of the tent has opened"),
]


def stock_the_shop(apps, schema_editor):
    Product, Order, Ticket = (apps.get_model("desk", name) for name in ("Product", "Order", "Ticket"))
    products = {
        sku: Product.objects.create(sku=sku, name=name, price=price)
        for sku, (name, price) in PRODUCTS.items()
    }
    for number, status, scan, skus in ORDERS:
        bought = [products[sku] for sku in skus.split()]
        total = sum(product.price for product in bought)
        order = Order.objects.create(
            number=number, email=f"order-{number}@example.com", status=status, last_scan=scan, total=total
        )
        for product in bought:
            order.items.create(product=product)
    for number, subject in TICKETS:
        Ticket.objects.create(order=Order.objects.get(number=number), subject=subject)


class Migration(migrations.Migration):
    dependencies = [("desk", "0001_initial")]
    operations = [migrations.RunPython(stock_the_shop)]
