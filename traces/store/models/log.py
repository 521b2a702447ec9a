"""Model traces. The tables from `Events` to `Import` are the log, and are never updated. The rest are indexes."""

from django.db import models

from traces.store.models.base import Table, sparse_index


class Events(Table):
    """Events that were appended together. They compress far better so than one by one."""

    seq = models.BigAutoField(primary_key=True)
    conversation = models.TextField()
    data = models.BinaryField()  # Zstandard: one event a line, exactly as it is exported

    class Meta(Table.Meta):
        indexes = [models.Index(fields=["conversation", "seq"], name="warlock_event_conversation")]


class Body(Table):
    hash = models.BinaryField(primary_key=True)  # XXH3-128 of the masked bytes
    data = models.BinaryField()  # Zstandard


class Bundle(Table):
    """Short bodies that one call brought to its conversation. A row for each would cost most of its time."""

    seq = models.BigAutoField(primary_key=True)
    conversation = models.TextField()
    hashes = models.BinaryField()  # end to end
    data = models.BinaryField()  # Zstandard: a MessagePack list of the bodies

    class Meta(Table.Meta):
        indexes = [models.Index(fields=["conversation"], name="warlock_bundle_conversation")]


class Holding(Table):
    """A conversation needs a body. A body that none needs is deleted."""

    seq = models.BigAutoField(primary_key=True)
    conversation = models.TextField()
    hash = models.BinaryField()
    # A body that is this conversation's alone: one packed against an original, or an import that fails its hash.
    data = models.BinaryField(null=True)
    original = models.BinaryField(null=True)  # the hash of a body that the conversation has whole

    class Meta(Table.Meta):
        constraints = [models.UniqueConstraint(fields=["hash", "conversation"], name="warlock_holding_hash")]
        indexes = [models.Index(fields=["conversation"], name="warlock_holding_conversation")]


class Import(Table):
    """What an imported conversation has besides its events and bodies."""

    conversation = models.TextField(primary_key=True)
    at = models.FloatField()
    data = models.BinaryField()  # the export's other members


class Conversation(Table):
    """Written again after each event, so `seq` orders conversations by their last activity."""

    seq = models.BigAutoField(primary_key=True)
    id = models.TextField()
    session_id = models.TextField(null=True)
    is_imported = models.BooleanField()
    is_single = models.BooleanField()  # it has one call
    trace_count = models.IntegerField()
    touched_at = models.FloatField()  # by its last event or report, or its import
    data = models.BinaryField()

    class Meta(Table.Meta):
        constraints = [models.UniqueConstraint(fields=["id"], name="warlock_conversation_id")]
        indexes = [
            models.Index(fields=["is_single", "touched_at", "trace_count"], name="warlock_conversation_age"),
            sparse_index("warlock_conversation_session", "session_id"),
        ]


class Link(Table):
    """A call, under the hash of something that names it: its id, its history, its answer, a tool call's id."""

    seq = models.BigAutoField(primary_key=True)
    key = models.BigIntegerField()
    conversation = models.TextField()
    call = models.TextField()

    class Meta(Table.Meta):
        indexes = [
            models.Index(fields=["key"], name="warlock_link_key"),
            models.Index(fields=["conversation"], name="warlock_link_conversation"),
        ]


class Chunk(Table):
    """What search needs of the rows of `Events` from `oldest` to `newest`. See `log/chunks.py`."""

    newest = models.BigIntegerField(primary_key=True)
    oldest = models.BigIntegerField()
    is_full = models.BooleanField()
    grams = models.BinaryField()  # a Bloom filter
    texts = models.BinaryField()  # Zstandard: one folded text a line
    # Zstandard: a MessagePack list of line numbers, each with where it was shown
    mentions = models.BinaryField()
