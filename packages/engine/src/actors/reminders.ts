import { decodePart, type Encoded, type Timer } from '@ripstop/core'
import type { CallOutcome } from '../routing/front.js'
import { DurableInvocation, type DurableMessage } from '../services/inbox.js'
import { BTree } from '../btree.js'
import { compareText } from '../state/key-ranges.js'
import { SystemTable } from '../state/store.js'
import type { Batch } from '../state/writer.js'
import type { ActorExecutor } from './actor-executor.js'

export interface StoredReminder {
  dueAt: number
  periodMs?: number
  /** The payload, as a list of one. */
  args: Encoded
  /** With `firing`, makes each firing's id, which stays the same through retries and failovers. */
  nonce: string
  firing: number
  /** Set while a firing that threw waits for its next attempt. */
  attempts?: DurableMessage['attempts']
}

/** `text` tells whether the reminder has been replaced since. */
interface Due {
  dueAt: number
  row: string
  text: string
}

/** A backlog after an outage fires in slices, so that calls get through meanwhile. */
const FIRINGS_PER_SLICE = 200
const MAX_RUNNING = 2_000
/** The wall clock can jump, so a long wait is taken in parts. */
const MAX_WAIT_MS = 60_000

export function parseReminder(text: string): StoredReminder {
  return JSON.parse(text) as StoredReminder
}

/** Fires a primary's reminders. What a firing does to its reminder commits with the turn, so it applies once. */
export class Reminders {
  private readonly schedule = new BTree<Due, undefined>(
    undefined,
    (a, b) => a.dueAt - b.dueAt || compareText(a.row, b.row),
  )
  private readonly byRow = new Map<string, Due>()
  private timer?: Timer
  private wakeAt = Infinity
  private running = 0

  constructor(private readonly executor: ActorExecutor) {
    for (const [row, text] of executor.primary.host.store.rows(SystemTable.reminders).scan()) this.update(row, text)
  }

  /** Told of every write to a reminder's row. */
  update(row: string, text: string | undefined): void {
    const old = this.byRow.get(row)
    if (old) this.schedule.delete(old)
    if (text === undefined) return void this.byRow.delete(row)
    const due = { dueAt: parseReminder(text).dueAt, row, text }
    this.byRow.set(row, due)
    this.schedule.set(due, undefined)
    this.arm()
  }

  stop(): void {
    this.timer?.cancel()
    this.wakeAt = -Infinity
  }

  private arm(): void {
    const dueAt = this.schedule.minKey()?.dueAt ?? Infinity
    if (dueAt >= this.wakeAt || this.running >= MAX_RUNNING) return
    const { clock } = this.executor.primary.host
    this.timer?.cancel()
    this.wakeAt = dueAt
    this.timer = clock.setTimer(Math.min(dueAt - clock.now(), MAX_WAIT_MS), () => this.fireDue())
  }

  private fireDue(): void {
    const { primary } = this.executor
    if (!primary.isServing) return
    const now = primary.host.clock.now()
    for (let budget = FIRINGS_PER_SLICE; budget > 0 && this.running < MAX_RUNNING; budget--) {
      const due = this.schedule.minKey()
      if (!due || due.dueAt > now) break
      this.schedule.delete(due)
      this.running++
      primary.submit(
        new Firing(
          this.executor,
          due,
          now,
          () => this.byRow.get(due.row) === due,
          () => {
            this.running--
            this.arm()
          },
        ),
      )
    }
    this.wakeAt = Infinity
    this.arm()
  }
}

class Firing extends DurableInvocation {
  private readonly reminder: StoredReminder
  private readonly slot: string

  constructor(
    private readonly executor: ActorExecutor,
    { row, text }: Due,
    now: number,
    /** False once the reminder was replaced or deleted, be it by this very turn. */
    private readonly isCurrent: () => boolean,
    private readonly onEnd: () => void,
  ) {
    const reminder = parseReminder(text)
    const { nonce, firing, args, attempts = [] } = reminder
    const [, idLength] = decodePart(row, 0)
    super(
      {
        id: `f${nonce}-${firing}`,
        kind: 'reminder',
        actor: row.slice(0, idLength),
        name: row.slice(idLength + 1),
        args,
        attempts,
        attempt: attempts.length,
      },
      now,
    )
    this.reminder = reminder
    this.slot = row.slice(idLength)
  }

  override isWanted(): boolean {
    return this.isCurrent()
  }

  conclude(outcome: CallOutcome, changes: Batch | undefined): void {
    const { executor, reminder } = this
    const { host, writer, deadLetters } = executor.primary
    const batch = changes ?? writer.begin()
    const retry = deadLetters.judge(batch, this, outcome)
    if (outcome.isOk) host.counters.remindersFired++
    this.onEnd()
    if (!this.isCurrent()) return
    const now = host.clock.now()
    let next: StoredReminder | undefined
    if (retry) next = { ...reminder, dueAt: now + retry.delayMs, attempts: retry.message.attempts }
    else if (reminder.periodMs !== undefined)
      next = { ...reminder, dueAt: now + reminder.periodMs, firing: reminder.firing + 1, attempts: undefined }
    executor.write(
      executor.activationOf(this.actor as string),
      batch,
      new Map([[this.slot, next && JSON.stringify(next)]]),
    )
  }

  withdraw(): void {
    this.onEnd()
  }
}
