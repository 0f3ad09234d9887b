import { decodeValue, type Encoded } from '@ripstop/core'
import type { ActorEvent, EventStream } from './types.js'

/** Characters of unread events, each counted with some overhead. */
const MAX_BUFFERED_LENGTH = 16 * 2 ** 20
const EVENT_OVERHEAD = 256

type Next = IteratorResult<ActorEvent, undefined>

/** The reader's end of a subscription. */
export class EventQueue implements EventStream {
  readonly ready: Promise<void>
  dropped = 0
  markReady!: () => void
  private failReady!: (error: unknown) => void
  private readonly unread = new Map<number, { event: string; payload: Encoded }>()
  private oldest = 0
  private bufferedLength = 0
  private readonly readers: ((next: Next | Promise<Next>) => void)[] = []
  private ending: (() => Promise<Next>) | undefined

  constructor(private readonly onEnd: () => void) {
    this.ready = new Promise((resolve, reject) => {
      this.markReady = resolve
      this.failReady = reject
    })
    // A reader that only iterates gets the failure from `next`.
    this.ready.catch(() => {})
  }

  push(event: string, payload: Encoded): void {
    this.unread.set(this.oldest + this.unread.size, { event, payload })
    this.bufferedLength += payload.length + EVENT_OVERHEAD
    this.readers.shift()?.(this.next())
    for (; this.bufferedLength > MAX_BUFFERED_LENGTH; this.dropped++) this.take()
  }

  fail(error: unknown): void {
    this.failReady(error)
    this.end(() => Promise.reject(error))
  }

  close(): void {
    this.markReady()
    this.unread.clear()
    this.end(() => Promise.resolve({ done: true, value: undefined }))
  }

  next(): Promise<Next> {
    if (this.unread.size === 0) return this.ending?.() ?? new Promise((resolve) => this.readers.push(resolve))
    const { event, payload } = this.take()
    return Promise.resolve({ done: false, value: { event, payload: decodeValue(payload) } })
  }

  return(): Promise<Next> {
    this.close()
    return Promise.resolve({ done: true, value: undefined })
  }

  [Symbol.asyncIterator](): this {
    return this
  }

  private take(): { event: string; payload: Encoded } {
    const taken = this.unread.get(this.oldest)!
    this.unread.delete(this.oldest++)
    this.bufferedLength -= taken.payload.length + EVENT_OVERHEAD
    return taken
  }

  private end(ending: () => Promise<Next>): void {
    if (this.ending) return
    this.ending = ending
    this.onEnd()
    for (const reader of this.readers.splice(0)) reader(ending())
  }
}
