"""What sets a span that was timed in this process apart from one that was reported or collected."""

from traces.callsite import CallSite
from traces.runs.records import SpanRecord, without_error_text
from traces.store import erasure, sites
from traces.store.batch import Batch


def admit(batch: Batch, span: SpanRecord, site: CallSite | None) -> SpanRecord:
    """The span to store. Its site came from a frame, and its clock can be compared with a deletion's."""
    if site:
        sites.note(batch, [(site.file, site.line)])
    return without_error_text(span) if erasure.covers(batch, span.started_at) else span
