"""The app's line, when the SDK's coroutine is a task of its own."""

import asyncio
import linecache

import openai
import pytest

from tests.capture.sdks import QUESTION


async def direct(call):
    await call  # here


async def gathered(call):
    await asyncio.gather(call)  # here


async def timed(call):
    await asyncio.wait_for(call, 60)  # here


async def nested(call):
    await asyncio.gather(asyncio.wait_for(asyncio.shield(call), 60))  # here


async def as_task(call):
    await asyncio.create_task(call)  # here


async def in_generator(call):
    yield await asyncio.create_task(call)  # here


def line_of(call):
    file, _, line = call["attributes"]["callSite"].rpartition(":")
    return linecache.getline(file, int(line))


@pytest.mark.anyio
@pytest.mark.parametrize("wait", [direct, gathered, timed, nested, as_task])
async def test_the_site_is_the_line_that_waits(wait, async_openai_client, only_call):
    await wait(async_openai_client.chat.completions.create(model="m", messages=QUESTION))
    call = only_call()
    assert call["attributes"]["function"] == wait.__name__
    assert line_of(call).endswith("# here\n")


async def looped(steps):
    async for _ in steps:
        pass


async def stepped(steps):
    await anext(steps, None)
    await steps.aclose()


@pytest.mark.anyio
@pytest.mark.parametrize("read", [looped, stepped])
async def test_the_line_that_waits_may_be_in_a_generator(read, async_openai_client, only_call):
    await read(in_generator(async_openai_client.chat.completions.create(model="m", messages=QUESTION)))
    assert line_of(only_call()).endswith("# here\n")


def test_the_site_may_be_the_line_that_runs_the_loop(provider, only_call):
    client = openai.AsyncOpenAI(default_headers={"Connection": "close"})
    asyncio.run(client.chat.completions.create(model="m", messages=QUESTION))
    assert "asyncio.run(" in line_of(only_call())


@pytest.mark.anyio
async def test_a_task_that_nobody_waits_for_has_no_site(async_openai_client, only_call):
    task = asyncio.create_task(async_openai_client.chat.completions.create(model="m", messages=QUESTION))
    while not task.done():
        await asyncio.sleep(0.005)
    assert "callSite" not in only_call()["attributes"]
