import {
  encodeValue,
  RipstopError,
  type Clock,
  type Encoded,
  type EventInput,
  type ServiceSample,
  type Settings,
} from '@ripstop/core'
import type { Store } from './store.js'

/** A node's right to answer from its primaries' memory. */
export interface Lease {
  isValid(): boolean
  /** Calls back at the next renewal. By then the node has stepped down wherever it was deposed. */
  onRenewal(callback: () => void): void
}

/** What the state of one replica needs from its surroundings. */
export interface StateHost {
  readonly clock: Clock
  readonly settings: Settings
  readonly store: Store
  readonly lease: Lease
  readonly counters: ServiceSample
  operationCount: number
  emit(event: EventInput): void
  /** A health warning that fades unless it is repeated. */
  advise(property: string, description: string): void
  /** Set while the disk or the heap is nearly full. */
  refusalOfGrowth(): RipstopError | undefined
}

export function checkSize(
  text: string,
  what: string,
  settings: Settings,
  limit: 'maxKeyBytes' | 'maxValueBytes' | 'maxRequestBytes',
): void {
  // A character takes three bytes at most, so most text needs no counting.
  if (text.length * 3 <= settings[limit]) return
  const bytes = Buffer.byteLength(text)
  if (bytes > settings[limit])
    throw new RipstopError('tooLarge', `${what} is ${bytes} bytes, over ${limit} (${settings[limit]})`)
}

export function checkTransactionSize(bytes: number, { maxTransactionBytes }: Settings): void {
  if (bytes <= maxTransactionBytes) return
  throw new RipstopError(
    'tooLarge',
    `These changes come to ${bytes} bytes, over maxTransactionBytes (${maxTransactionBytes})`,
  )
}

/** `what` names the value in errors and advice. */
export function encodeForStorage(host: StateHost, value: unknown, what: string): Encoded {
  const { settings } = host
  const encoded = encodeValue(value, what, settings.maxNesting)
  checkSize(encoded, what, settings, 'maxValueBytes')
  if (encoded.length > settings.largeValueBytes) {
    const advice = 'Every write copies a whole value to every replica, so split it over several keys'
    host.advise(
      'Large values',
      `${what} is ${encoded.length} bytes, over largeValueBytes (${settings.largeValueBytes}). ${advice}`,
    )
  }
  return encoded
}
