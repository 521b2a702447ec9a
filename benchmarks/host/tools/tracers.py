"""The peers that record model calls. All but MLflow export them, and the parent counts what arrives."""

import sqlite3
from contextlib import closing

from benchmarks import marks
from benchmarks.host.tools import Tool


class OpenInference(Tool):
    processor = "BatchSpanProcessor"

    def instrument(self):
        from openinference.instrumentation.openai import OpenAIInstrumentor
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider, export

        self.provider = TracerProvider()
        exporter = OTLPSpanExporter(f"{self.endpoint}/v1/traces")
        self.provider.add_span_processor(getattr(export, self.processor)(exporter))
        OpenAIInstrumentor().instrument(tracer_provider=self.provider)

    def flush(self):
        self.provider.force_flush()


class PhoenixClient(OpenInference):
    """Sends each span as it ends, which is the soonest that Phoenix can have it."""

    processor = "SimpleSpanProcessor"


class Langfuse(Tool):
    def instrument(self):
        from langfuse import Langfuse

        self.client = Langfuse(public_key="pk-lf-unused", secret_key="sk-lf-unused", base_url=self.endpoint)

    def openai(self):
        from langfuse.openai import openai

        return openai

    def flush(self):
        self.client.flush()


class Logfire(Tool):
    def instrument(self):
        import logfire

        advanced = logfire.AdvancedOptions(base_url=self.endpoint)
        logfire.configure(token="unused", send_to_logfire=True, console=False, advanced=advanced)
        logfire.instrument_openai()
        self.flush = logfire.force_flush


class MLflow(Tool):
    def instrument(self):
        import mlflow

        self.store.mkdir(exist_ok=True)
        mlflow.set_tracking_uri(f"sqlite:///{self.store}/mlflow.db")
        mlflow.set_experiment("shop")
        mlflow.openai.autolog()
        self.flush = mlflow.flush_trace_async_logging

    def recorded(self):
        with closing(sqlite3.connect(self.store / "mlflow.db")) as database:
            [(calls,)] = database.execute("SELECT COUNT(*) FROM trace_info")
            spans = database.execute("SELECT CAST(content AS BLOB) FROM spans")
            return {"calls": calls, "messages": marks.count(content for (content,) in spans)}
