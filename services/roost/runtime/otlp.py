"""The OpenTelemetry side of `tracing`. Ids come from the move's, so no context is on the wire."""

import contextlib
import hashlib
from collections.abc import Iterator, Mapping

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator

_PATH = "/v1/traces"


class _RootIds(RandomIdGenerator):
    """Random ids, unless a root span's have been set."""

    root: trace.SpanContext | None = None

    def generate_trace_id(self) -> int:
        return self.root.trace_id if self.root else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return self.root.span_id if self.root else super().generate_span_id()


class MoveTracer:
    def __init__(self, service: str, endpoint: str) -> None:
        self._ids = _RootIds()
        self._provider = TracerProvider(
            resource=Resource.create({"service.name": f"roost-{service}"}), id_generator=self._ids
        )
        url = endpoint.rstrip("/").removesuffix(_PATH) + _PATH
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url, timeout=3)))
        self._tracer = self._provider.get_tracer("roost")

    @contextlib.contextmanager
    def span(
        self, name: str, move: str, root: bool, attributes: Mapping[str, str | float | None]
    ) -> Iterator[None]:
        top = _root_of(move)
        parent = Context() if root else trace.set_span_in_context(trace.NonRecordingSpan(top))
        self._ids.root = top if root else None
        span = self._tracer.start_span(name, parent, attributes={"roost.move": move})
        try:
            yield
        except Exception as error:
            span.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise
        finally:
            span.set_attributes({f"roost.{k}": v for k, v in attributes.items() if v is not None})
            span.end()

    def close(self) -> None:
        self._provider.shutdown()


def _root_of(move: str) -> trace.SpanContext:
    digest = hashlib.sha256(move.encode()).digest()
    return trace.SpanContext(
        trace_id=int.from_bytes(digest[:16]),
        span_id=int.from_bytes(digest[16:24]),
        is_remote=True,
        trace_flags=trace.TraceFlags(trace.TraceFlags.SAMPLED),
    )
