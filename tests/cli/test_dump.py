import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import traces
from devtools.cli.terminal import visible, visible_json
from example.provider import Answer, ToolCall, Usage
from tests.cli.commands import WARLOCK, files_of, store_options, warlock_command
from tests.support.processes import Process, run, run_script
from tests.transcript.chats import WEATHER, Chat, only_conversation

ESCAPES = "\x1b]0;title\x07\x1b[2J\r\x9b31m\x08\u202e"
ONE_CALL = """
import httpx, os
def ask(text):
    body = {"model": "m", "messages": [{"role": "user", "content": text}]}
    httpx.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body)
ask("At rest")
"""


def assert_in_order(text, *pieces):
    for piece in pieces:
        assert piece in text
        text = text.partition(piece)[2]


def test_it_prints_turns_tools_changes_usage_and_a_hand_over(warlock, provider, openai_client):
    chat = Chat(provider, openai_client, system="Be brief.\nBe kind.", tools=[WEATHER], temperature=0.5)
    with traces.run("desk", session_id="Ticket-7"):
        asks = Answer(
            "", tool_calls=[ToolCall("weather", {"city": "Oslo"})], usage=Usage(1200, 7, cached=1024)
        )
        call = chat.say("Weather?", asks)
        traces.consent(call.id, "approved")
        chat.messages[0]["content"] = "Be brief.\nBe blunt."
        chat.give(call, "Rain", Answer("It rains.\nTake a coat.", finish="length"))
        chat.say("Thanks", "Welcome.", model="gpt-b")
    id, store = only_conversation(warlock)["id"], store_options(warlock)
    text = warlock_command("dump", "--latest", *store, env={"DJANGO_SETTINGS_MODULE": "no.such"}).stdout
    assert_in_order(
        text,
        *(
            f"Conversation {id} · session Ticket-7",
            "Model gpt-a",
            "Turn 1",
            "Call 1 · round 1",
            "│ Be brief.",
        ),
        *("tool offered · weather", "temperature=0.5", "│ Weather?", "input 1,200 incl. cache · output 7"),
        *("cache read 1,024", "unpriced", "tool call · weather", "Oslo", "approved", "│ Rain", "Call 2"),
        *("section edited", "│ -Be kind.", "│ +Be blunt.", "│ It rains.\n    │ Take a coat.", "Cut off"),
        *("Model gpt-b", "Carried over from gpt-a", "│ Thanks", "│ Welcome."),
    )
    for name in (f" {id.upper()}\n", "Ticket-7"):
        assert warlock_command("dump", name, *store).stdout == text
    assert_in_order(warlock_command("dump", *store).stdout, "TITLE\n", id, "gpt-a, gpt-b", "Weather?")


def test_escapes_in_any_field_stay_text(warlock, provider, openai_client):
    tool = {"type": "function", "function": {"name": ESCAPES, "description": ESCAPES}}
    system = traces.section(ESCAPES, origin=ESCAPES, label=ESCAPES)
    chat = Chat(provider, openai_client, system, model=ESCAPES, tools=[tool], extra_body={ESCAPES: ESCAPES})
    with traces.run(ESCAPES, session_id=ESCAPES):
        asks = Answer(ESCAPES, thinking=ESCAPES, tool_calls=[ToolCall(ESCAPES, {ESCAPES: ESCAPES})])
        call = chat.say(f"{ESCAPES}\nTurn 9", asks)
        traces.compaction(applied=True, input_tokens=1, counting=ESCAPES, reason=ESCAPES)
        chat.give(call, ESCAPES)
    warlock.flush()
    outputs = [
        warlock_command(*args, *store_options(warlock)).stdout
        for args in (["dump"], ["dump", "--latest"], ["export", "--latest"])
    ]
    assert all(character.isprintable() or character == "\n" for output in outputs for character in output)
    assert outputs[1].count(r"\x1b]0;title\x07\x1b[2J\r\x9b31m\x08\u202e") >= 10
    assert "\nTurn 9" not in outputs[1]


@given(st.text())
def test_escaping_keeps_text_recognisable_and_json_equal(text):
    assert visible(text) == text or not text.isprintable()
    assert not set(visible(text)) & set(ESCAPES).difference(filter(str.isprintable, ESCAPES))
    assert json.loads(visible_json(json.dumps([text], ensure_ascii=False, indent=1))) == [text]


@pytest.fixture(scope="module")
def project(tmp_path_factory, provider_server):
    folder = tmp_path_factory.mktemp("project")
    (folder / "deep" / "inside").mkdir(parents=True)
    run_script(ONE_CALL, data_dir=folder / ".warlock")
    return folder


def test_the_store_is_found_from_anywhere_in_the_project_and_left_as_it_was(project):
    before = files_of(project / ".warlock")
    assert "At rest" in warlock_command("dump", "--latest", cwd=project / "deep" / "inside").stdout
    assert warlock_command("export", "--latest", "--data-dir", f"{project}/ ").stdout.startswith("{")
    assert files_of(project / ".warlock") == before


@pytest.mark.parametrize(
    "ending", ["", "import traces; traces.flush(); os._exit(0)"], ids=["closed", "killed"]
)
def test_a_read_only_folder_can_be_read(tmp_path, ending):
    run_script(ONE_CALL + ending, data_dir=tmp_path)
    before = files_of(tmp_path)
    for path in (*tmp_path.iterdir(), tmp_path):
        path.chmod(0o500)
    # Root may write anywhere, until it gives that up.
    modest = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert "At rest" in run(*modest, *WARLOCK, "dump", "--latest", "--data-dir", tmp_path).stdout
    assert files_of(tmp_path) == before


def test_a_terminal_that_lacks_a_character_gets_it_spelled_out(project):
    done = warlock_command("dump", "--latest", cwd=project, env={"PYTHONIOENCODING": "ascii"})
    assert r"\u2502 At rest" in done.stdout


def test_it_reads_while_the_app_records(tmp_path):
    source = f"import django; django.setup()\n{ONE_CALL}\nimport traces; traces.flush(); print('stored')\n"
    with Process(WARLOCK[0], "-c", source + "while True: ask('Live')", data_dir=tmp_path) as app:
        app.wait_for_output("stored")
        app.wait_until(lambda: "Live" in warlock_command("dump", "--latest", "--data-dir", tmp_path).stdout)


@pytest.mark.parametrize("command", [["dump"], ["export", "--latest"]])
def test_a_missing_store_is_never_created(tmp_path, command):
    done = warlock_command(*command, check=False, cwd=tmp_path)
    assert (done.returncode, "There is no Warlock store" in done.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_store_is_named_and_left_alone(project, tmp_path):
    folder = shutil.copytree(project / ".warlock", tmp_path / "copy")
    (folder / "warlock.sqlite3").write_bytes(b"not a database" * 100)
    before = files_of(folder)
    done = warlock_command("dump", "--data-dir", folder, check=False)
    assert (done.returncode, "cannot be used" in done.stderr, files_of(folder)) == (1, True, before)


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["dump", "absent"], 1, "no conversation 'absent'"),
        (["export"], 2, "either"),
        (["dump", "x", "--latest"], 2, "either"),
    ],
)
def test_wrong_arguments_are_explained(project, args, code, message):
    done = warlock_command(*args, check=False, cwd=project)
    assert (done.returncode, message in done.stderr, done.stdout) == (code, True, "")
