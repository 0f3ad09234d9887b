import type { Clock } from '@ripstop/core'
import type { Leadership } from '../backend.js'
import { encodeOps, Op, type Ops, type Store, type TableId } from './store.js'

const FULL_BATCH_BYTES = 2 ** 20
/** Of two operations: a change and its receipt. */
const LONE_BATCH_SLOTS = 8
const ORDER_EPOCH_DIGITS = 5
const ORDER_COUNT_DIGITS = 9
export const ORDER_LENGTH = ORDER_EPOCH_DIGITS + ORDER_COUNT_DIGITS

/** The changes that share one log record, and so commit together. */
export class Batch {
  ops: Ops = []
  bytes = 0
  /** `lost` means that the role ended first: it may or may not commit under the next primary. */
  state: 'pending' | 'committed' | 'lost' = 'pending'
  private waiters: ((isCommitted: boolean) => void)[] = []
  private finishers: (() => void)[] | undefined = undefined

  add(code: number, table: TableId, key: string, value = ''): void {
    this.ops.push(code, table, key, value)
    this.bytes += key.length + value.length
  }

  /** Undefined deletes. */
  put(table: TableId, key: string, value: string | undefined): void {
    this.add(value === undefined ? Op.delete : Op.set, table, key, value)
  }

  /** For a change that is still being gathered: the callback adds it, just before the batch goes to the log. */
  beforeSeal(callback: () => void): void {
    ;(this.finishers ??= []).push(callback)
  }

  seal(): Ops {
    for (const finisher of this.finishers ?? []) finisher()
    this.finishers = undefined
    return this.ops
  }

  /** Calls back at once if it is settled already. */
  after(callback: (isCommitted: boolean) => void): void {
    if (this.state === 'pending') this.waiters.push(callback)
    else callback(this.state === 'committed')
  }

  settled(): Promise<boolean> {
    return new Promise((resolve) => this.after(resolve))
  }

  settle(state: 'committed' | 'lost'): void {
    const { waiters } = this
    this.state = state
    this.ops = []
    this.waiters = []
    for (const waiter of waiters) waiter(state === 'committed')
  }
}

/** A batch with nothing to wait for. */
export const NO_WRITES = new Batch()
NO_WRITES.settle('committed')

/** A primary's way into its log. Under load, all that is written in one turn of the event loop is one record. */
export class Writer {
  /** Once it is committed, so is all that was written. */
  latest = NO_WRITES
  private open?: Batch
  private readonly unsettled: Batch[] = []
  /** The last batch was one caller's, and none began behind it, so the next need not wait for company. */
  private isQuiet = false
  private holds = 0
  private isClosed = false
  private orderCount = 0
  private readonly orderPrefix: string

  constructor(
    private readonly leadership: Pick<Leadership, 'epoch' | 'append'>,
    private readonly store: Store,
    private readonly clock: Clock,
  ) {
    this.orderPrefix = leadership.epoch.toString(36).padStart(ORDER_EPOCH_DIGITS, '0')
  }

  /** Whatever the caller adds to the batch before it yields, or calls this again, is atomic. */
  begin(): Batch {
    if (this.open && this.open.bytes >= FULL_BATCH_BYTES) this.seal()
    if (this.open) return this.open
    const batch = new Batch()
    this.latest = batch
    if (this.isClosed) batch.settle('lost')
    else {
      this.open = batch
      this.unsettled.push(batch)
      if (this.isQuiet) void Promise.resolve().then(() => this.seal())
      else this.clock.defer(() => this.seal())
      this.isQuiet = false
    }
    return batch
  }

  /** Whether a row from `from` up to `to` has been set in a batch that is not yet committed. */
  isSetting(table: TableId, from: string, to: string): boolean {
    for (const { ops } of this.unsettled) {
      for (let at = 0; at < ops.length; at += 4) {
        const key = ops[at + 2] as string
        if (ops[at] === Op.set && ops[at + 1] === table && key >= from && key < to) return true
      }
    }
    return false
  }

  /** A key above all that this partition has handed out, in any epoch. */
  nextOrder(): string {
    return this.orderPrefix + (++this.orderCount).toString(36).padStart(ORDER_COUNT_DIGITS, '0')
  }

  /** Keeps new writes out of the log until `release`. Resolves to whether those already there have committed. */
  hold(): Promise<boolean> {
    this.seal()
    this.holds++
    return (this.unsettled.findLast((batch) => batch !== this.open) ?? NO_WRITES).settled()
  }

  release(): void {
    this.holds--
    this.seal()
  }

  close(): void {
    this.isClosed = true
    this.open = undefined
    for (const batch of this.unsettled.splice(0)) batch.settle('lost')
  }

  private seal(): void {
    const batch = this.open
    if (!batch || this.holds > 0) return
    this.open = undefined
    const ops = batch.seal()
    this.leadership.append(encodeOps(ops), () => {
      this.store.applyOps(ops)
      this.isQuiet = this.unsettled.length === 1 && ops.length <= LONE_BATCH_SLOTS
      if (!this.isClosed) this.unsettled.shift()?.settle('committed')
    })
  }
}

export function orderNumber(order: string): string {
  return `${parseInt(order.slice(0, ORDER_EPOCH_DIGITS), 36)}.${parseInt(order.slice(ORDER_EPOCH_DIGITS), 36)}`
}
