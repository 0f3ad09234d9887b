import {
  LATENCY_BOUNDS_MS,
  type Clock,
  type ClusterEvent,
  type EventInput,
  type LogLine,
  type ServiceSample,
  type Span,
} from '@ripstop/core'
import type { OutcomeCount } from './protocol.js'

/** For each heartbeat. Detail beyond this is counted and left out. */
const MAX_LOG_LINES = 200
const MAX_SPANS = 500
const MAX_LOG_LENGTH = 8_192

export function emptySample(app: string, service: string): ServiceSample {
  return {
    app,
    service,
    calls: 0,
    errors: 0,
    latencyBuckets: Array.from({ length: LATENCY_BOUNDS_MS.length + 1 }, () => 0),
    latencySumMs: 0,
    commits: 0,
    lockWaits: 0,
    lockTimeouts: 0,
    deadlocks: 0,
    activations: 0,
    deactivations: 0,
    remindersFired: 0,
    activeActors: 0,
    queuedCalls: 0,
  }
}

export function countCall(sample: ServiceSample, latencyMs: number, isOk: boolean): void {
  let bucket = 0
  while (latencyMs > (LATENCY_BOUNDS_MS[bucket] ?? Infinity)) bucket++
  sample.latencyBuckets[bucket] = (sample.latencyBuckets[bucket] ?? 0) + 1
  sample.latencySumMs += latencyMs
  sample.calls++
  if (!isOk) sample.errors++
}

/** What one part has to tell, until it is taken away. */
export class Telemetry {
  /** Kept until the manager has them. */
  events: ClusterEvent[] = []
  private lastEvent = 0
  private logs: LogLine[] = []
  private droppedLogs = 0
  private spans: Span[] = []
  private readonly samples = new Map<string, ServiceSample>()
  private readonly outcomes = new Map<string, OutcomeCount>()

  constructor(
    private readonly clock: Clock,
    private readonly source: string,
    private readonly incarnation: number,
    private readonly onEvent: () => void,
  ) {}

  emit(event: EventInput): void {
    const { source, incarnation } = this
    this.events.push({ ...event, source, incarnation, sequence: ++this.lastEvent, at: this.clock.now() })
    this.onEvent()
  }

  log(line: Omit<LogLine, 'at'>): void {
    if (this.logs.length >= MAX_LOG_LINES) this.droppedLogs++
    else
      this.logs.push({
        ...line,
        message: line.message.slice(0, MAX_LOG_LENGTH),
        data: line.data?.slice(0, MAX_LOG_LENGTH),
        at: this.clock.now(),
      })
  }

  span(span: Span): void {
    if (this.spans.length < MAX_SPANS) this.spans.push(span)
  }

  /** The same object each time, so that the hot path only adds to its fields. */
  countersOf(app: string, service: string): ServiceSample {
    const key = `${app}/${service}`
    const sample = this.samples.get(key) ?? emptySample(app, service)
    this.samples.set(key, sample)
    return sample
  }

  outcomesOf(release: number, service: string): OutcomeCount {
    const key = `${release}/${service}`
    const count = this.outcomes.get(key) ?? { release, service, calls: 0, throws: 0 }
    this.outcomes.set(key, count)
    return count
  }

  takeDetails(): { logs: LogLine[]; droppedLogs: number; spans: Span[] } {
    const { logs, droppedLogs, spans } = this
    this.logs = []
    this.droppedLogs = 0
    this.spans = []
    return { logs, droppedLogs, spans }
  }

  takeCounts(): { services: ServiceSample[]; outcomes: OutcomeCount[] } {
    const services: ServiceSample[] = []
    for (const sample of this.samples.values()) {
      if (!Object.values(sample).some((value) => typeof value === 'number' && value > 0)) continue
      services.push({ ...sample })
      Object.assign(sample, emptySample(sample.app, sample.service))
    }
    const outcomes: OutcomeCount[] = []
    for (const count of this.outcomes.values()) {
      if (count.calls > 0) outcomes.push({ ...count })
      count.calls = count.throws = 0
    }
    return { services, outcomes }
  }

  forgetRelease(release: number): void {
    for (const [key, count] of this.outcomes) if (count.release === release) this.outcomes.delete(key)
  }
}
