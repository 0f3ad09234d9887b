import { decodePart, type ActorId, type Timer } from '@ripstop/core'
import type { Fifo } from '../fifo.js'
import type { Invocation } from '../services/invocation.js'
import { prefixRange } from '../state/key-ranges.js'
import { SystemTable, type Store } from '../state/store.js'
import { NO_WRITES, type Batch } from '../state/writer.js'
import type { Turn } from './turn.js'

// An actor's rows start with its encoded id, and go on with a slot: nothing for the record that it exists,
// `s` and a key for its state, or `r` and a name for a reminder.
export const EXISTENCE = ''
export const STATE = 's'
export const REMINDER = 'r'

/** By slot. Undefined marks a deletion. */
export type Changes = Map<string, string | undefined>

/** Changes that are in the log but not yet in the store. */
interface Layer {
  readonly batch: Batch
  readonly changes: Changes
  older: Layer | undefined
}

/** Reminders have a table of their own, so that a new primary finds them without reading every actor. */
function tableOf(slot: string): number {
  return slot.startsWith(REMINDER) ? SystemTable.reminders : SystemTable.actors
}

/** An actor in memory. It also stands in, inactive, for one that has work queued or writes on their way. */
export class Activation {
  isActive = false
  locals: unknown = undefined
  lastUsedAt = 0
  /** The innermost running turn. */
  turn: Turn | undefined = undefined
  queue: Fifo<Invocation> | undefined = undefined
  /** Calls of the running chain that wait for another re-entrant call to end. */
  reentrants: Invocation[] | undefined = undefined
  timers: Map<string, Timer> | undefined = undefined
  isPumping = false
  private unsynced: Layer | undefined = undefined

  constructor(
    readonly key: string,
    private readonly store: Store,
  ) {}

  get id(): ActorId {
    return decodePart(this.key, 0)[0] as ActorId
  }

  /** The last batch whose changes a turn can see. */
  get seen(): Batch {
    return this.unsynced?.batch ?? NO_WRITES
  }

  get isIdle(): boolean {
    return !this.turn && !this.queue && !this.reentrants && !this.unsynced
  }

  read(slot: string): string | undefined {
    for (let layer = this.unsynced; layer; layer = layer.older) {
      const value = layer.changes.get(slot)
      if (value !== undefined || layer.changes.has(slot)) return value
    }
    return this.store.rows(tableOf(slot)).get(this.key + slot)
  }

  /** Every slot of a kind that may have a value, in no order. */
  slots(kind: typeof STATE | typeof REMINDER): Set<string> {
    const slots = new Set<string>()
    for (const [row] of this.store.rows(tableOf(kind)).scan(prefixRange(this.key + kind)))
      slots.add(row.slice(this.key.length))
    for (let layer = this.unsynced; layer; layer = layer.older) {
      for (const slot of layer.changes.keys()) if (slot.startsWith(kind)) slots.add(slot)
    }
    return slots
  }

  /** Takes over `changes`. Gives whether this is its first write to the batch. */
  write(batch: Batch, changes: Changes): boolean {
    const top = this.unsynced
    const isFirst = top?.batch !== batch
    for (const [slot, value] of changes) {
      batch.put(tableOf(slot), this.key + slot, value)
      if (!isFirst) top.changes.set(slot, value)
    }
    if (isFirst) this.unsynced = { batch, changes, older: top }
    return isFirst
  }

  /** Batches commit in order, so this one is the oldest. */
  dropLayer(batch: Batch): void {
    if (this.unsynced?.batch === batch) this.unsynced = undefined
    for (let layer = this.unsynced; layer; layer = layer.older)
      if (layer.older?.batch === batch) layer.older = undefined
  }
}
