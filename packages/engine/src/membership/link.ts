import { decodeError, encodeError, randomId, repeat, RipstopError, type Clock, type WireError } from '@ripstop/core'
import type { Endpoint, Environment, Message } from '../environment.js'

interface Request {
  type: 'request'
  id: string
  method: string
  input: unknown
}

interface Response {
  type: 'response'
  id: string
  result?: unknown
  error?: WireError
}

export interface AskOptions {
  timeoutMs?: number
  /** Checked at each resend: there is no point in waiting any longer. */
  isStale?(): boolean
}

const RESEND_MS = 100
const DEFAULT_TIMEOUT_MS = 10_000

/** One part's place on the network: messages by type, and requests that are resent until they are answered. */
export class Link {
  private readonly endpoint: Endpoint
  private readonly clock: Clock
  private readonly handlers = new Map<string, (from: string, message: never) => void>()
  private readonly methods = new Map<string, (input: never, from: string) => unknown>()
  private readonly asked = new Map<string, (response: Response) => void>()
  private readonly answering = new Set<string>()
  private readonly idPrefix: string
  private lastId = 0
  /** Gets the messages that no handler is registered for. */
  fallback?: (from: string, message: Message) => void

  constructor(
    environment: Environment,
    readonly address: string,
  ) {
    this.clock = environment.clock
    this.idPrefix = randomId(environment.random)
    this.endpoint = environment.network.attach(address, (from, message) => {
      ;(this.handlers.get(message.type) ?? this.fallback)?.(from, message as never)
    })
    this.on<Request>('request', (from, request) => void this.answer(from, request))
    this.on<Response>('response', (_from, response) => this.asked.get(response.id)?.(response))
  }

  // The type parameters let a literal with more than `type` through, checked against the type that the caller names.
  // oxlint-disable-next-line typescript/no-unnecessary-type-parameters
  send<Sent extends Message>(to: string, message: Sent): void {
    this.endpoint.send(to, message)
  }

  on<Received extends Message>(type: Received['type'], handler: (from: string, message: Received) => void): void {
    this.handlers.set(type, handler)
  }

  /** A request may arrive again after it was answered, so its handler must be safe to repeat. */
  serve(method: string, handler: (input: never, from: string) => unknown): void {
    this.methods.set(method, handler)
  }

  ask(to: string, method: string, input: unknown, options: AskOptions = {}): Promise<unknown> {
    const { timeoutMs = DEFAULT_TIMEOUT_MS } = options
    const request: Request = { type: 'request', id: `${this.idPrefix}.${++this.lastId}`, method, input }
    const deadline = this.clock.monotonic() + timeoutMs
    return new Promise((resolve, reject) => {
      const finish = ({ result, error }: Omit<Response, 'type' | 'id'>): void => {
        timer.cancel()
        this.asked.delete(request.id)
        if (error) reject(decodeError(error))
        else resolve(result)
      }
      let ticks = 0
      const timer = repeat(this.clock, RESEND_MS, () => {
        if (options.isStale?.() || this.clock.monotonic() >= deadline) {
          finish({ error: encodeError(new RipstopError('unavailable', `${to} did not answer`)) })
        } else if (++ticks <= 3 || ticks % 5 === 0) this.send(to, request)
      })
      this.asked.set(request.id, finish)
      this.send(to, request)
    })
  }

  private async answer(from: string, { id, method, input }: Request): Promise<void> {
    const handler = this.methods.get(method)
    if (!handler || this.answering.has(id)) return
    this.answering.add(id)
    try {
      this.send<Response>(from, { type: 'response', id, result: await handler(input as never, from) })
    } catch (error) {
      this.send<Response>(from, { type: 'response', id, error: encodeError(error) })
    }
    this.answering.delete(id)
  }
}
