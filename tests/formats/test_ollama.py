from tests.formats.wire import answer_of, counts_of, messages_of, ndjson, prompt_of, text_of

GENERATE = "ollama-generate"


def test_a_generate_request_streams_by_default_and_keeps_its_images():
    prompt = prompt_of(GENERATE, {"model": "m", "system": "Be brief.", "prompt": "What?", "images": ["AAAA"]})
    [message] = messages_of(GENERATE, prompt)
    assert (prompt.stream, text_of(prompt.system[0])) == (True, "Be brief.")
    assert (text_of(message), message.parts[1].data) == ("What?", "AAAA")


def test_a_generated_answer_gives_its_thinking_text_and_counts():
    closing = {
        "done": True,
        "done_reason": "length",
        "prompt_eval_count": 9,
        "prompt_eval_cached_count": 4,
        "eval_count": 2,
    }
    answer = answer_of(
        GENERATE, ndjson({"thinking": "Hm", "done": False}, {"response": "Hi", "done": False}, closing)
    )
    assert (text_of(answer, "thinking"), text_of(answer), answer.truncated) == ("Hm", "Hi", True)
    assert (counts_of(answer), answer.tokens.cached_tokens) == ((9, 2), 4)


def test_a_generated_image_is_part_of_the_answer():
    [part] = answer_of("ollama-generate", {"done": True, "response": "", "image": "AAAA"}).parts
    assert (part.kind, part.data) == ("image", "AAAA")
