import threading

import pytest
from django.template import Context, Engine
from hypothesis import given
from hypothesis import strategies as st

import traces
from tests.transcript.chats import calls, conversations
from traces import sections
from traces.transcript.provenance import cut


@pytest.fixture
def labels(warlock, chat):
    """Sends a system prompt, and gives its sections."""

    def send(prompt):
        chat(prompt).say("Hi")
        [call] = calls(warlock, conversations(warlock)[-1])
        return [(section["text"], section["origin"], section.get("label")) for section in call["sections"]]

    return send


def test_a_label_goes_only_where_its_exact_text_was_sent(labels):
    kept = traces.section("Be brief.", origin="settings", label="style")
    altered = traces.section("Speak French.", origin="project").upper()
    traces.section("rief", origin="skill")
    assert labels(f"{kept}\n{altered}") == [
        ("Be brief.", "settings", "style"),
        ("\nSPEAK FRENCH.", "unlabelled", None),
    ]


def test_a_template_is_named_and_the_apps_section_inside_it_keeps_its_label(warlock, client, labels):
    client.get("/ping/")
    engine = Engine(
        loaders=[("django.template.loaders.locmem.Loader", {"prompt.txt": "You help. {{ rule }} Go.\n"})]
    )
    with traces.run("agent"):
        rule = traces.section("Never guess.", origin="skill", label="care")
        found = labels(engine.get_template("prompt.txt").render(Context({"rule": rule})).strip())
    assert found == [
        ("You help. ", "template", "prompt.txt"),
        ("Never guess.", "skill", "care"),
        (" Go.", "template", "prompt.txt"),
    ]


def test_a_section_inside_another_is_listed_in_it(warlock, labels):
    inner = traces.section("Never guess.", origin="skill")
    assert labels(traces.section(f"Help. {inner}", origin="project")) == [
        ("Help. Never guess.", "project", None)
    ]
    assert calls(warlock)[0]["sections"][0]["inner"] == [{"start": 6, "end": 18, "origin": "skill"}]


def test_the_apps_label_wins_over_a_frameworks(labels):
    text = traces.section("Answer in one sentence.", origin="settings")
    sections.suggest(text, origin="framework")
    assert labels(text) == [(text, "settings", None)]


def test_two_runs_that_declare_one_text_each_keep_their_own_label(warlock, chat):
    both_declared = threading.Barrier(2)

    def ask(origin):
        with traces.run("agent", session_id=origin):
            prompt = traces.section("The very same instructions.", origin=origin)
            both_declared.wait()
            chat(prompt).say("Hi")

    threads = [threading.Thread(target=ask, args=[origin]) for origin in ("one", "two")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    found = {
        row["sessionId"]: calls(warlock, row)[0]["sections"][0]["origin"] for row in conversations(warlock)
    }
    assert found == {"one": "one", "two": "two"}


def test_pages_and_each_requests_texts_do_not_push_out_a_constant(labels):
    constant = traces.section("Declared once at start-up.", origin="settings")
    with traces.run("busy"):
        for number in range(1500):
            traces.section(f"<p>{number}</p>" * 500, origin="template", label="page.html")
            traces.section(f"It is {number} o'clock.", origin="project")
    assert sum(len(text) for pool in sections.pools for text in pool.notes) < 2_100_000
    assert labels(constant) == [(constant, "settings", None)]


def test_a_secret_across_the_edge_of_a_section_is_masked(labels):
    token = traces.section("abcdef1234567890xyz", origin="settings")
    assert "".join(text for text, *_ in labels(f"Send Bearer {token}")) == "Send Bearer [redacted]"


@given(
    st.text("aB \n", max_size=30),
    st.dictionaries(st.text("aB \n", min_size=1, max_size=6), st.integers(0, 2), max_size=6),
)
def test_sections_join_to_the_prompt_and_hold_only_their_own_text(prompt, ranks):
    found = cut(prompt, {text: sections.Note("o", text, None, 0, rank) for text, rank in ranks.items()})
    assert "".join(section.text for section in found) == prompt
    for section in found:
        if section.label:
            assert section.text in section.label if ranks[section.label] else section.text == section.label
