import json

import pytest

from tests.cli.commands import store_options, url_of, warlock_command
from tests.transcript.chats import Chat, only_conversation


@pytest.fixture
def exported(warlock, provider, openai_client):
    Chat(provider, openai_client).say("Grüße, 日本")
    warlock.flush()
    return warlock_command("export", "--latest", *store_options(warlock)).stdout


def test_an_export_goes_through_postgresql_unchanged_and_only_once(warlock, exported, postgres_database):
    id, env = only_conversation(warlock)["id"], {"WARLOCK_DATABASE_URL": url_of(postgres_database)}
    assert json.loads(exported) == warlock.get(f"/api/conversations/{id}/export")
    first, again = (warlock_command("import", "-", input=exported, env=env) for _ in range(2))
    assert first.stdout == again.stdout == f"{id}\n"
    assert "already stored" in again.stderr
    assert warlock_command("export", id, env=env).stdout == exported


def test_an_unknown_event_and_an_edited_body_are_kept_and_marked(exported, tmp_path):
    document = json.loads(exported.replace("Grüße", "Edited"))
    document["events"].append({"kind": "rating\x1b[2J", "payload": {"stars": 5}})
    (tmp_path / "later.json").write_text(json.dumps(document, indent=2), encoding="utf-8-sig", newline="\r\n")
    warnings = warlock_command("import", "later.json", cwd=tmp_path).stderr
    assert ("cannot read: 1." in warnings, "fail their hash: 1." in warnings) == (True, True)
    text = warlock_command("dump", "--latest", cwd=tmp_path).stdout
    assert 'rating\\x1b[2J · an event that this Warlock cannot read\n  │ {"stars": 5}' in text
    assert ("fails its hash" in text, "Edited" in text) == (True, False)


@pytest.mark.parametrize(
    ("data", "size", "cause"),
    [
        (b'{"format": 1, "eve', 18, "not valid JSON"),
        (b'{"format": 2}', 13, "format 2"),
        (b"", 2**33, "at most"),
    ],
)
def test_a_bad_import_says_why_and_creates_nothing(tmp_path, data, size, cause):
    with (tmp_path / "bad.json").open("wb") as file:
        file.write(data)
        file.truncate(size)
    done = warlock_command("import", "bad.json", check=False, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["bad.json"]
