"""Each row is a function that is given the `Lab`, and fills in a `Result`."""

from benchmarks.rows import disk, memory, otlp, overhead, proxy, reads, startup, threads, visibility

# Phoenix's rows come last, because its server stays up.
ROWS = {
    "json": overhead.json_request,
    "page": overhead.page,
    "call": overhead.small_call,
    "large": overhead.large_call,
    "stream": overhead.stream,
    "disk": disk.conversation,
    "threads": threads.throughput,
    "startup": startup.first_request_and_call,
    "reads": reads.every_read,
    "memory": memory.many_requests,
    "command": memory.long_command,
    "proxy": proxy.first_token,
    "otlp": otlp.spans_a_second,
    "visible": visibility.after_a_call,
}
UNTIMED = ("disk", "memory", "command")
