"""Reads a page's HTML without a browser."""

from html.parser import HTMLParser

from tests.transcript.chats import only_conversation


class Page(HTMLParser):
    """`.text` has its white space collapsed. `.tags` lists each element with its attributes."""

    def __init__(self, response, status=200):
        super().__init__()
        assert response.status_code == status, response.content[:2000]
        self.tags, self.pieces, self.size = [], [], len(response.content)
        self.feed(response.content.decode())
        self.written = "".join(self.pieces)
        self.text = " ".join(self.written.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)

    def values(self, attribute, tag=None):
        return [found[attribute] for name, found in self.tags if attribute in found and tag in (None, name)]


def span_ids(warlock):
    return [point["spanId"] for point in only_conversation(warlock)["contextGrowth"]]


def transcript(warlock, **params):
    return Page(warlock.fetch(f"/traces/{only_conversation(warlock)['id']}", **params))


def last_call(warlock):
    return Page(warlock.fetch(f"/calls/{span_ids(warlock)[-1]}"))
