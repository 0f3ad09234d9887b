import { sessionCallId } from '../routing/messages.js'
import { justAfter } from '../state/key-ranges.js'
import type { Rows } from '../state/rows.js'
import type { Batch } from '../state/writer.js'

/** A group's calls are all in one such block of numbers, which bounds the search for one. */
const BLOCK = 1_024
const MAX_LENGTH = 4_096

/**
 * The receipts that one session's numbered calls put in one log record, which every copy then applies as one row.
 * Each is a line: its number within the block, and its result, which is JSON and so has no line break.
 */
export class ReceiptGroup {
  lines = ''
  expiresAt = 0

  constructor(
    private readonly batch: Batch,
    private readonly session: string,
    private lastSequence: number,
  ) {}

  /** Named after its last call, so that deleting finished calls as a range spares a group that is still needed. */
  get row(): string {
    return groupRow(this.session, this.lastSequence)
  }

  takes(batch: Batch, sequence: number): boolean {
    return batch === this.batch && this.lines.length < MAX_LENGTH && blockEnd(sequence) === blockEnd(this.lastSequence)
  }

  add(sequence: number, expiresAt: number, result: string): void {
    this.lastSequence = Math.max(this.lastSequence, sequence)
    this.expiresAt = Math.max(this.expiresAt, expiresAt)
    this.lines += lineStart(sequence) + result
    this.batch.bytes += result.length
  }
}

/** Apart from the session's steps, which a search would otherwise have to pass. */
export function groupRow(session: string, sequence: number): string {
  return sessionCallId(`${session}*`, sequence)
}

export function findInGroups(rows: Rows, session: string, sequence: number): string | undefined {
  const range = { from: groupRow(session, sequence), to: justAfter(groupRow(session, blockEnd(sequence))) }
  for (const [, text] of rows.scan(range)) {
    const start = text.indexOf(lineStart(sequence))
    if (start === -1) continue
    const end = text.indexOf('\n', start + 1)
    return text.slice(start + lineStart(sequence).length, end === -1 ? undefined : end)
  }
  return undefined
}

function blockEnd(sequence: number): number {
  return sequence - (sequence % BLOCK) + BLOCK - 1
}

function lineStart(sequence: number): string {
  return `\n${sequence % BLOCK} `
}
