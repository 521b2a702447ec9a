import random

import pytest

from tests.formats.mutation import check_answer, check_prompt, garbled, reshaped
from tests.formats.samples import SAMPLES
from tests.formats.wire import encoded, sse
from traces.formats import reading


@pytest.mark.parametrize("name", SAMPLES)
def test_no_reader_fails_on_damaged_traffic_of_its_own_or_any_other_format(name):
    sample, chance = SAMPLES[name], random.Random(name)
    history = next(key for key in ("messages", "contents", "input") if key in sample.request)
    request = sample.request | {history: [*sample.resent, sample.result]}
    for format in [sample.format] * 60 + list(reading.MODULES):
        check_prompt(format, sample.url, reshaped(request, chance))
        check_prompt(format, sample.url, garbled(encoded(request), chance))
        check_answer(format, encoded(reshaped(sample.whole, chance)), chance.choice((200, 200, 500)))
        check_answer(format, sse(*reshaped(sample.events, chance)))
        check_answer(format, garbled(sample.stream, chance))
