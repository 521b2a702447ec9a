"""Google's token counts, which generateContent and Interactions give under different names."""

from typing import Any

from traces.formats.neutral import Tokens
from traces.formats.values import (
    Object,
    as_count,
    as_list,
    first_count,
    objects,
    positive_counts,
    shown,
    sum_counts,
)

_MODALITIES = {"2": "image", "3": "video", "4": "audio", "image": "image", "video": "video", "audio": "audio"}


def count_tokens(*, prompt: Any, tool_prompt: Any, answer: Any, thoughts: Any, cached: Any) -> Tokens | None:
    """Google counts hosted tools' input apart from the prompt, and thoughts apart from the answer."""
    given, generated = sum_counts(prompt, tool_prompt), sum_counts(answer, thoughts)
    if given is None:  # Every full report counts the prompt.
        return None
    # Protobuf leaves out a count of zero.
    return Tokens(True, given, generated or 0, as_count(cached), reasoning_tokens=as_count(thoughts))


def modality_counts(*, prompt: Any, cached: Any, answer: Any) -> dict[str, int]:
    """The counts of the modalities that can have a rate of their own."""
    counts = {}
    for unit, details in (("input_{}", prompt), ("cache_{}_read", cached), ("output_{}", answer)):
        for detail in objects(details):
            if modality := _MODALITIES.get(str(detail.get("modality")).lower()):
                count = first_count(detail.get("tokenCount"), detail.get("tokens"))
                counts[f"{unit.format(modality)}_tokens"] = count
    return positive_counts(**counts)


def grounding_counts(model: str | None, reports: list[Object]) -> dict[str, int]:
    """The billed lookups in an answer's `groundingMetadata`, which a stream may repeat."""
    if not reports:
        return {}

    def distinct(name: str) -> int:
        return len({shown(query) for report in reports for query in as_list(report.get(name)) if query})

    sources = (source for report in reports for source in objects(report.get("groundingChunks")))
    return billed_searches(model, distinct("webSearchQueries")) | positive_counts(
        image_searches=distinct("imageSearchQueries"),
        retrievals=distinct("retrievalQueries"),
        map_searches=int(any("maps" in source for source in sources)),
    )


def billed_searches(model: str | None, queries: int) -> dict[str, int]:
    """Before Gemini 3, a grounded prompt is billed once, however many queries it made."""
    per_prompt = "gemini-1" in (model or "") or "gemini-2" in (model or "")
    return positive_counts(web_searches=min(queries, 1) if per_prompt else queries)
