"""Runs in the shape that `traces.collect` takes."""


def span(name="step", type="agent", *children, **fields):
    return {"name": name, "type": type, "status": "completed", "children": list(children), **fields}


def call(input=100, output=10, model="gpt-4o-mini", provider="openai", usage=None, **fields):
    tokens = {"input": input, "output": output, "inputIncludesCache": True} | (usage or {})
    return span("call", "model", usage=tokens, model=model, provider=provider, **fields)


def trace(trace_id="t", *children, root=None, **fields):
    times = {"startedAt": "2027-01-02T10:00:00Z", "duration": 100}
    return {"traceId": trace_id, **times, "root": root or span("run", "agent", *children), **fields}
