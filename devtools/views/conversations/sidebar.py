"""The list of calls beside a transcript. In a long conversation, distant calls fold into one row per group."""

from itertools import groupby

from devtools.views.conversations import charts, transcript
from traces.transcript.showing import Json

CALLS_PER_PAGE = 40
CALLS_PER_GROUP = 3 * CALLS_PER_PAGE


def page_of(position: int) -> int:
    """The offset of the page that holds that call."""
    return (position - 1) // CALLS_PER_PAGE * CALLS_PER_PAGE


def context(conversation: Json, cards: list[Json], pages: dict[int, str]) -> Json:
    """`pages` has the address of each page, by its offset."""
    points = [conversation["contextGrowth"][card["position"] - 1] for card in cards]
    rows: list[Json] = []
    for group, members in groupby(range(len(cards)), lambda n: (cards[n]["position"] - 1) // CALLS_PER_GROUP):
        columns = list(members)
        if group == conversation["offset"] // CALLS_PER_GROUP:
            shown = {n: transcript.card_view(cards[n]) | {"prompt": points[n].get("prompt")} for n in columns}
        else:
            shown = {columns[0]: _folded([cards[n] for n in columns])}
        rows += [
            card | {"column": n, "page_url": pages[page_of(card["position"])]} for n, card in shown.items()
        ]
    return {"sidebar": rows, "growth": charts.growth_chart(points)}


def _folded(cards: list[Json]) -> Json:
    troubled = [card for card in cards if card["findings"] or "failedTools" in card]
    found = [finding for card in troubled for finding in transcript.badge_findings(card)]
    return cards[0] | {"last": cards[-1]["position"], "findings": found}
