// Reports one run with each stock exporter, with and without gzip, and prints the trace ids.
import { context, SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";

const [url, call] = process.argv.slice(2);

for (const Exporter of [JsonExporter, ProtobufExporter]) {
  for (const compression of ["none", "gzip"]) {
    const processor = new BatchSpanProcessor({ exporter: new Exporter({ url, compression }) });
    const provider = new TracerProvider({ spanProcessors: [processor] });
    const tracer = provider.getTracer("tests");
    const root = tracer.startSpan("support", { attributes: { "gen_ai.operation.name": "invoke_agent" } });
    const inside = trace.setSpan(context.active(), root);
    tracer.startSpan("chat", { attributes: JSON.parse(call) }, inside).end();
    const tool = tracer.startSpan("lookup", { attributes: { "gen_ai.operation.name": "execute_tool" } }, inside);
    tool.setStatus({ code: SpanStatusCode.ERROR, message: "no such order" }).end();
    root.end();
    await provider.shutdown();
    console.log(root.spanContext().traceId);
  }
}
