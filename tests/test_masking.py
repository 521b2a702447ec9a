import base64
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from traces.masking import (
    MASK,
    is_secret,
    mask_headers,
    mask_keys,
    mask_message,
    mask_page,
    mask_text,
    mask_value,
    may_hold_secrets,
)

FILL = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hI6"
KEYS = [
    *(start + FILL for start in ("sk-", "sk-proj-", "sk-ant-api03-", "sk_live_", "gsk_", "xai-", "hf_")),
    *(start + FILL for start in ("AIza", "ya29.", "ghp_", "github_pat_", "glpat-", "xoxb-", "whsec_")),
    "sk-ant-made-up-for-this-test",
    "AKIA" + "ABCD2345" * 2,
    f"eyJ{FILL}.eyJ{FILL}.{FILL}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{FILL}\n-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize(
    "around", ["{}", "日本語 🔑 '{}'.", "line\\n{}\\n", "a%20{} b", "/keys/{}/", "\ud83d={}"]
)
def test_a_key_is_masked_wherever_it_stands(key, around):
    assert mask_keys(around.format(key)) == around.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "postgres://ada:«p@ss:word»@db:5432/shop",
        "https://example.com/?page=2&Key=«abc»&amp;api%5Fkey=«def»&user%5Bpassword%5D=«ghi»#top",
        "curl -H 'Authorization: Bearer «abcdefghij»' -H 'authorization: Basic «YWRhOnB3ZA==»'",
        "sent bearer «abc123def456ghi» on",
        '{"user": {"Password" : "«a \\" b\\\\»", "name": "Ada"}}',
        "{'client_secret': '«x»', 'tokens': 'kept', 'password': ['«y»']}",
        '{"arguments": "{\\"api_key\\": \\"«a\\\\\\"b»\\", \\"city\\": \\"Oslo\\"}"}',
        '<input type="hidden" name="csrfmiddlewaretoken" value="«abc»">',
        "<INPUT VALUE=«abc» Type=Password><input value='«a>b»' class=x\n name = 'new_password1' />",
        '<meta content="«abc»" name="csrf-token"><input id="_csrf" data-a="«sk-ant-made-up-for-this»" value="«d»">',
        '<textarea rows=2 name="private_key">«a "b" c»</textarea><input type=password value="«cut off»',
        '{"html": "<input value=\\"«abc»\\" type=\\"password\\">", "cut": "<input type=password value=", "n": 1}',
        "<pre>{&quot;token&quot;: &quot;«a&amp;b»&quot;, &quot;name&quot;: &quot;Ada&quot;}</pre>",
        '{"pass": "«x»", "db_pass": "«y»", "passWord": "«z»", "newpwd": "«a»", "pw2": "«b»", "passcode": "«1»"}',
        "/login?user=ada&pass=«1234»&pass_confirm=«abc»&pass_phrase=«d»",
        '{"auth": "«x»", "Bearer": "«y»", "oauth": "kept", "author": "kept"}',
        '{"refresh_token": "«cut off',
        "https://example.com/callback#access_token=«abc»&state=1",
        '[{"name": "Authorization", "value": "«abc»"}, {"name": "Accept", "value": "*/*"}]',
        f'«-----BEGIN PRIVATE KEY-----\\n{FILL}\\n{FILL}»", and so on',
    ],
)
def test_only_the_credential_is_masked(text):
    assert_masks_what_is_marked(mask_text, text)


def assert_masks_what_is_marked(mask, text):
    plain = text.replace("«", "").replace("»", "")
    parts = [part.partition("«") for part in text.split("»")]
    assert mask(plain) == "".join(before + (MASK if mark else "") for before, mark, _ in parts)


@pytest.mark.parametrize(
    "text",
    [
        '<wsse:Password Type="text">«a b»</wsse:Password><user token="«c»">Ada</user>',
        "<apiKey><![CDATA[«a<b]c»]]></apiKey><Token>\n  «abc»</Token><secret>«cut off»",
        "<UsernameToken>\n  <Name>Ada</Name></UsernameToken><password/>kept</a><max_tokens>5</max_tokens>",
        "Cookie: «sessionid=abc; theme=dark» was sent",
        "deploy --password «abc» --api-key '«a b»' --token --verbose",
        "[('password', '«abc»'), (b'authorization', b'«abc»'), ('name', 'Ada')], ['password', 'name']",
        "user: ada pass: «hunter2», PASS=«swordfish»\npass: «swordfish»",
        "First pass: compiling, pass=12 fail=0, bypass=cache",
        "The password was wrong, and its footprint: 3",
    ],
)
def test_a_message_loses_credentials_in_xml_cookies_options_and_pairs(text):
    assert_masks_what_is_marked(mask_message, text)


@pytest.mark.parametrize(
    "text",
    [
        """<body data-api-key="«abc»" data-token=«def»><script>const csrfToken = '«ghi»';</script>""",
        "<p>Password: required. Token: «made-up-123» The secret: butter</p><secret>kept</secret>",
        '<input type=password x-show="a<b" value="«{abc»"><input name=q id=a-token value=a title="Password:" b="c">',
        "data: user=ada&password=«swordfish»\n\ndata: password=«swordfish»\n\n",
    ],
)
def test_a_page_loses_what_is_assigned_and_keeps_its_prose(text):
    assert_masks_what_is_marked(mask_page, text)


def test_a_prompts_xml_reads_as_written():
    assert mask_text("<secret>the butler did it</secret>") == "<secret>the butler did it</secret>"


@pytest.mark.parametrize(
    "text",
    [
        "The task-oriented-dialogue-system-2024 uses sk-learn-compatible-estimators.",
        "The bearer of bad news lost his password: twice. A token: small. The key=value form.",
        "client = OpenAI(api_key=os.environ['OPENAI_API_KEY'])\nlogin(password=password, token=token)",
        "from huggingface_hub import hf_hub_download_with_retries_and_backoff",
        '{"max_tokens": 100, "token": 5, "eos_token": "</s>", "has_password": "yes", "password": null}',
        '{"properties": {"password": {"type": "string"}}, "required": ["password"]}',
        "https://example.com:8000/a@b?monkey=1 and git@example.com:ada/shop.git",
        "A PEM file starts with -----BEGIN PRIVATE KEY----- and then has data.",
        '{"pass": true, "a": {"pass": "Yes"}, "b": {"pass": 0.5}, "boarding_pass": "A12", "compass": "NW"}',
        '<input type="submit" value="Go" name="reset_password"><input type=password><input name=q value=a>',
        '<input type=password value="{{ form.password }}"><input type="password" value={password} />',
        'label = "password" if hidden else "text"',
    ],
)
def test_prose_code_and_figures_are_left_alone(text):
    assert mask_text(text) == text


@pytest.mark.parametrize("alphabet", [b"+/", b"-_"])
def test_base64_is_never_damaged(alphabet):
    data = base64.b64encode(random.Random(1).randbytes(3_000_000), alphabet).decode()
    joint = alphabet.decode()[1]
    starts = ["AIza", "AKIA" + "ABCD2345" * 2 + joint, *(["sk-", "hf_", "ghp_"] if joint == "_" else [])]
    planted = data + "".join(f"{joint}{start}{data[:400]}" for start in starts)
    assert mask_text(f'"{planted}"') == f'"{planted}"'


def test_messages_also_lose_what_is_assigned_to_a_secret_name():
    text = "login(user=ada, password=hunter2, API_KEY = 'a b', token=get_token(), secret: xyz, max_tokens=5)"
    expected = f"login(user=ada, password={MASK}, API_KEY = '{MASK}', token=get_token(), secret: {MASK}, max_tokens=5)"
    assert mask_message(text) == expected


def test_values_are_masked_by_name_but_not_schemas_or_figures():
    kept = {
        "max_tokens": 5,
        "timeToFirstToken": 80.5,
        "parameters": {"properties": {"password": {"type": "string"}}},
        "logprobs": [{"token": "Hi", "logprob": -0.1}],
    }
    given = {"a": [{"apiKey": "x", "PASSWORD": 1234, "credentials": {"user": "ada"}}], KEYS[0]: 1}
    masked = {"a": [{"apiKey": MASK, "PASSWORD": MASK, "credentials": MASK}], MASK: 1}
    assert mask_value(given | kept) == masked | kept


def test_headers_are_masked_in_any_letter_case():
    secret = ["AUTHORIZATION", "Proxy-Authorization", "set-Cookie", "X-API-Key", "api-key", "X-CSRFToken"]
    secret += ["X-Hub-Signature-256"]
    plain = ["Idempotency-Key", "X-RateLimit-Remaining-Tokens", "Access-Control-Allow-Credentials"]
    masked = mask_headers([(name, "v") for name in secret + plain] * 2)
    assert masked == {name.lower(): MASK for name in secret} | {name.lower(): "v, v" for name in plain}


PIECES = [
    *KEYS,
    "password",
    "token",
    "key",
    '"',
    "'",
    "\\",
    ":",
    "=",
    "?",
    "&",
    " ",
    "\n",
    "://",
    "@",
    "é",
    "1",
    "<input type=password value=",
    "<textarea name=token>",
    "&quot;token&quot;: &quot;",
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
names = st.sampled_from(["password", "token", "api_key", "name"])
values = st.recursive(
    texts | st.integers(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3) | inner.map(json.dumps)
    ),
    max_leaves=6,
)


@given(values)
def test_json_text_stays_valid(value):
    json.loads(mask_text(json.dumps(value)))


@given(names.filter(is_secret), texts, st.integers(1, 3))
def test_a_secret_field_is_masked_however_deeply_it_is_quoted(name, text, depth):
    value = {name: f"a{text}made-up", "city": "Oslo"}
    for _ in range(depth):
        value = json.dumps(value)
    value = mask_text(value)
    for _ in range(depth):
        value = json.loads(value)
    assert value == {name: MASK, "city": "Oslo"}


WORDS = [
    "api",
    "access",
    "key",
    "pwd",
    "secret",
    "token",
    "jwt",
    "cookie",
    "pass",
    "word",
    "db",
    "pw",
    "csrf",
    *("recovery", "backup", "unused", "code", "codes", "verifier"),
]


@given(st.lists(st.sampled_from(WORDS), max_size=3))
def test_the_quick_check_misses_no_secret_name(words):
    for name in ("_".join(words), "".join(map(str.title, words)), "-".join(words).upper()):
        assert may_hold_secrets(name) or not is_secret(name)


@pytest.mark.parametrize(
    "unit",
    [
        *("key", "-sk-", " eyJaaaaaaaaa", "://a:", "token:", "<token a", "cookie: a", "-----BEGIN "),
        *('"pwd":"\\', '<input a="', "&quot;a&quot;: "),
    ],
)
def test_hostile_text_is_masked_in_one_pass(unit):
    # A quadratic pattern would not get through this before the test's timeout.
    assert mask_message(f"{unit * 60_000}(\n{KEYS[0]}").endswith(MASK)


@pytest.mark.parametrize("shift", range(0, 24, 2))
def test_a_key_is_masked_at_any_place_in_a_long_text(shift):
    before = " " * (2**20 - shift)
    assert mask_text(f'{before}{{"password": "hunter2"}} sk-proj-{"Zx9Q" * 12}')[len(before) :] == (
        '{"password": "[redacted]"} [redacted]'
    )
