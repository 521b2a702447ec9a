import uuid

from django.db import models


class Product(models.Model):
    sku = models.CharField(max_length=20, unique=True)
    name = models.CharField(max_length=100)
    price = models.DecimalField(max_digits=8, decimal_places=2)


class Order(models.Model):
    number = models.PositiveIntegerField(unique=True)
    email = models.EmailField()
    status = models.CharField(max_length=20)
    last_scan = models.CharField(max_length=100)
    total = models.DecimalField(max_digits=8, decimal_places=2)
    refunded = models.DecimalField(max_digits=8, decimal_places=2, default=0)


class Item(models.Model):
    order = models.ForeignKey(Order, on_delete=models.CASCADE, related_name="items")
    product = models.ForeignKey(Product, on_delete=models.PROTECT)


class Ticket(models.Model):
    order = models.ForeignKey(Order, on_delete=models.CASCADE, related_name="tickets")
    subject = models.CharField(max_length=200)
    topic = models.CharField(max_length=20, blank=True)


class Conversation(models.Model):
    """A chat's history, in the OpenAI format. Its id is the session id that Warlock shows."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    messages = models.JSONField(default=list)

    @property
    def waiting_calls(self) -> list[dict]:
        """The tool calls that have no result yet."""
        answered = {message.get("tool_call_id") for message in self.messages}
        calls = [call for message in self.messages for call in message.get("tool_calls", [])]
        return [call for call in calls if call["id"] not in answered]
