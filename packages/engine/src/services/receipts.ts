import { withoutStacks, type Clock, type Settings, type WireError } from '@ripstop/core'
import type { CallOutcome } from '../routing/front.js'
import { EXPIRY_SLACK_MS, sessionCallId } from '../routing/messages.js'
import { justAfter } from '../state/key-ranges.js'
import type { Row } from '../state/page.js'
import { Op, SystemTable, type Store } from '../state/store.js'
import type { Batch, Writer } from '../state/writer.js'
import { LastingReceipts } from './lasting-receipts.js'
import { findInGroups, groupRow, ReceiptGroup } from './receipt-group.js'

// Rows: `ID` is a call's receipt, `SESSION*…` those of several numbered calls, `ID#…` a step of a service call, and
// `SESSION!` a session's floor.
// Every value is `EXPIRY|FINGERPRINT|TAG|OUTCOME`.

export interface Receipt {
  expiresAt: number
  fingerprint: string
  /** The attempt for a receipt, the code's hash for a step, and the number for a floor. */
  tag: string
  outcome: CallOutcome
}

interface SessionFloor {
  /** The highest that the caller has announced, and the highest in the log. */
  known: number
  written: number
  unreleasedBytes: number
  expiresAt: number
  /** The receipts that are being gathered for the open batch. */
  group: ReceiptGroup | undefined
}

/** A call that has a number in its caller's session. */
export interface Numbered {
  session: string
  sequence: number
  floor: number
}

const TABLE = SystemTable.receipts
const TRIM_EVERY_BYTES = 64 * 2 ** 10
/** What a call counts for besides its result, so that small ones are trimmed 64 at a time. */
const CALL_BYTES = TRIM_EVERY_BYTES / 64
const SWEEP_ROWS = 2_000
const LEAST_RANGE_ROWS = 64
const SWEEP_PAUSE_MS = 1_000
const NO_OUTCOME: CallOutcome = { isOk: true, value: '' }

/** What each call returned, kept with its changes, so that a retry gets the result instead of running again. */
export class Receipts {
  private readonly floors = new Map<string, SessionFloor>()
  private readonly lasting = new LastingReceipts()
  /** No row expires before this. It is unknown at first, so the first tick sweeps. */
  private earliestExpiry = 0
  private sweepCursor?: string
  private writtenSinceTick = 0

  constructor(
    private readonly store: Store,
    private readonly writer: Writer,
    private readonly clock: Clock,
    private readonly settings: Settings,
  ) {}

  get isFull(): boolean {
    return this.store.rows(TABLE).bytes >= this.settings.maxReceiptBytes
  }

  find(id: string): Receipt | undefined {
    const row = this.store.rows(TABLE).get(id)
    return row === undefined ? undefined : parse(row)
  }

  findNumbered({ session, sequence }: Numbered): Omit<Receipt, 'expiresAt'> | undefined {
    const result = findInGroups(this.store.rows(TABLE), session, sequence)
    return result === undefined ? undefined : { fingerprint: '', tag: '0', outcome: outcomeOf(result) }
  }

  /** By the part of the row's name after `#`. */
  stepsOf(id: string): Map<string, Receipt> {
    const rows = this.store.rows(TABLE).scan({ from: `${id}#`, to: `${id}$` })
    return new Map(Array.from(rows, ([key, row]) => [key.slice(id.length + 1), parse(row)]))
  }

  write(
    batch: Batch,
    row: string,
    expiresAt: number,
    fingerprint: string,
    tag: string | number,
    outcome = NO_OUTCOME,
  ): void {
    // In whole seconds, which keeps the row short and the number a small integer.
    const expiry = Math.ceil(expiresAt / 1_000).toString(36)
    batch.add(Op.set, TABLE, row, `${expiry}|${fingerprint}|${tag}|${resultOf(outcome)}`)
    if (expiresAt < this.earliestExpiry) this.earliestExpiry = expiresAt
    this.writtenSinceTick++
  }

  writeNumbered(batch: Batch, { session, sequence }: Numbered, expiresAt: number, outcome: CallOutcome): void {
    const entry = this.floorOf(session)
    if (!entry.group?.takes(batch, sequence)) {
      const group = (entry.group = new ReceiptGroup(batch, session, sequence))
      batch.beforeSeal(() => {
        entry.group = undefined
        this.write(batch, group.row, group.expiresAt, '', '', { isOk: true, value: group.lines })
      })
    }
    entry.group.add(sequence, expiresAt, resultOf(outcome))
  }

  forgetSteps(batch: Batch, id: string): void {
    batch.add(Op.deleteRange, TABLE, `${id}#`, `${id}$`)
  }

  /** Notes what a caller says it is done with, and gives the highest floor that it ever announced. */
  raiseFloor({ session, floor }: Numbered): number {
    const entry = this.floorOf(session)
    return (entry.known = Math.max(entry.known, floor))
  }

  /** Now and then, deletes the receipts below a session's floor. The floor stays, to refuse a late repeat. */
  trim(batch: Batch, { session, floor }: Numbered, addedBytes: number): void {
    const entry = this.floorOf(session)
    entry.unreleasedBytes += CALL_BYTES + addedBytes
    if (floor <= entry.written || entry.unreleasedBytes < TRIM_EVERY_BYTES) return
    entry.written = floor
    entry.unreleasedBytes = 0
    entry.expiresAt = this.shortExpiry()
    batch.add(Op.deleteRange, TABLE, `${session}.`, sessionCallId(session, floor))
    batch.add(Op.deleteRange, TABLE, groupRow(session, 0), groupRow(session, floor))
    this.write(batch, `${session}!`, entry.expiresAt, '', floor)
  }

  /** Keeps a receipt only for as long as a copy of its call could still be on its way. */
  release(id: string): void {
    const expiresAt = this.shortExpiry()
    for (const [key, row] of this.store.rows(TABLE).scan({ from: id, to: `${id}$` })) {
      const receipt = parse(row)
      if (receipt.expiresAt > expiresAt)
        this.write(this.writer.begin(), key, expiresAt, receipt.fingerprint, receipt.tag, receipt.outcome)
    }
  }

  /** Passes over the table a slice at a time, faster than rows are added, whenever something in it has expired. */
  tick(now: number): void {
    this.lasting.tick(now)
    for (const [session, { expiresAt }] of this.floors) if (expiresAt < now) this.floors.delete(session)
    let budget = SWEEP_ROWS + 4 * this.writtenSinceTick
    this.writtenSinceTick = 0
    if (this.sweepCursor === undefined) {
      if (now < this.earliestExpiry + SWEEP_PAUSE_MS) return
      // Rows that are on their way into the table are not seen by this pass.
      this.earliestExpiry = this.writer.latest.state === 'pending' ? now : Infinity
    }
    const { sweepCursor: from } = this
    this.sweepCursor = undefined
    const expired: Row[] = []
    for (const row of this.store.rows(TABLE).scan({ from })) {
      const expiresAt = this.lasting.extend(expiryOf(row[1]))
      if (expiresAt < now) expired.push(row)
      else {
        this.earliestExpiry = Math.min(this.earliestExpiry, expiresAt)
        if (expired.length > 0) this.deleteNeighbours(expired.splice(0))
      }
      if (--budget > 0) continue
      this.sweepCursor = justAfter(row[0])
      break
    }
    if (expired.length > 0) this.deleteNeighbours(expired)
    if (this.sweepCursor === undefined) this.earliestExpiry = Math.max(this.earliestExpiry, now)
  }

  /** A range costs far less than its rows, but would also take a receipt that is on its way there. */
  private deleteNeighbours(rows: Row[]): void {
    const [from, to] = [rows[0]![0], justAfter(rows.at(-1)![0])]
    const batch = this.writer.begin()
    if (rows.length >= LEAST_RANGE_ROWS && !this.writer.isSetting(TABLE, from, to))
      return batch.add(Op.deleteRange, TABLE, from, to)
    for (const [key, row] of rows) batch.add(Op.deleteIfUnchanged, TABLE, key, row.slice(0, row.indexOf('|') + 1))
  }

  private shortExpiry(): number {
    return this.clock.now() + this.settings.callTimeoutMs + EXPIRY_SLACK_MS
  }

  private floorOf(session: string): SessionFloor {
    let entry = this.floors.get(session)
    if (!entry) {
      const written = Number(this.find(`${session}!`)?.tag ?? 0)
      // What an earlier entry had counted is gone, and a slow session might never count that far again.
      entry = {
        known: written,
        written,
        unreleasedBytes: TRIM_EVERY_BYTES,
        expiresAt: this.shortExpiry(),
        group: undefined,
      }
      this.floors.set(session, entry)
    }
    return entry
  }
}

function expiryOf(row: string): number {
  return parseInt(row, 36) * 1_000
}

function parse(row: string): Receipt {
  const [expiry = '', fingerprint = '', tag = ''] = row.split('|', 3)
  const start = expiry.length + fingerprint.length + tag.length + 3
  return { expiresAt: expiryOf(row), fingerprint, tag, outcome: outcomeOf(row.slice(start)) }
}

function resultOf(outcome: CallOutcome): string {
  return outcome.isOk ? `v${outcome.value}` : `e${JSON.stringify(withoutStacks(outcome.error))}`
}

function outcomeOf(result: string): CallOutcome {
  const body = result.slice(1)
  return result.startsWith('v')
    ? { isOk: true, value: body }
    : { isOk: false, isThrown: true, error: JSON.parse(body) as WireError }
}
