import { messageOf, repeat, RipstopError, systemClock } from '@ripstop/core'
import type { Span, Timer } from '@ripstop/core'

const SEND_EVERY_MS = 1_000
const SEND_TIMEOUT_MS = 5_000
const MAX_QUEUED_SPANS = 10_000
const MAX_SPANS_PER_REQUEST = 1_000
const KIND_SERVER = 2
const STATUS_ERROR = 2

/** Sends spans to an OpenTelemetry collector as OTLP/HTTP JSON. They are best effort: a failed batch is dropped. */
export class OtlpExporter {
  private readonly queue: Span[] = []
  private readonly timer: Timer
  private sending?: Promise<void>

  constructor(
    private readonly url: URL,
    private readonly onError: (error: unknown) => void,
  ) {
    this.timer = repeat(systemClock, SEND_EVERY_MS, () => void this.flush())
  }

  add(span: Span): void {
    if (this.queue.length < MAX_QUEUED_SPANS) this.queue.push(span)
  }

  async close(): Promise<void> {
    this.timer.cancel()
    await this.flush()
  }

  private flush(): Promise<void> {
    return (this.sending ??= this.sendAll()
      .catch((error: Error) => {
        const reason = messageOf(error.cause ?? error)
        this.onError(new RipstopError('unavailable', `Spans could not be sent to ${this.url.origin}: ${reason}`))
      })
      .finally(() => (this.sending = undefined)))
  }

  private async sendAll(): Promise<void> {
    const url = this.url.pathname === '/' ? new URL('/v1/traces', this.url) : this.url
    while (this.queue.length > 0) {
      const spans = this.queue.splice(0, MAX_SPANS_PER_REQUEST).map(toOtlp)
      const resource = { attributes: toAttributes({ 'service.name': 'ripstop' }) }
      const response = await fetch(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ resourceSpans: [{ resource, scopeSpans: [{ scope: { name: 'ripstop' }, spans }] }] }),
        redirect: 'error',
        signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
      })
      await response.arrayBuffer()
      if (!response.ok) throw new Error(`it answered ${response.status}`)
    }
  }
}

function toOtlp({ traceId, spanId, parentSpanId, name, startedAt, durationMs, attributes, error }: Span): object {
  const nanoseconds = (ms: number): string => String(BigInt(Math.round(ms * 1_000)) * 1_000n)
  return {
    traceId,
    spanId,
    parentSpanId,
    name,
    kind: KIND_SERVER,
    startTimeUnixNano: nanoseconds(startedAt),
    endTimeUnixNano: nanoseconds(startedAt + durationMs),
    attributes: toAttributes(attributes),
    status: error === undefined ? {} : { code: STATUS_ERROR, message: error },
  }
}

function toAttributes(attributes: Span['attributes']): object[] {
  return Object.entries(attributes).map(([key, value]) => {
    if (typeof value === 'string') return { key, value: { stringValue: value } }
    return { key, value: Number.isSafeInteger(value) ? { intValue: String(value) } : { doubleValue: value } }
  })
}
