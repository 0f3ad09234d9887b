import { RipstopError } from '@ripstop/core'
// Not the main entry: its native decoder gives slices of one long string, which pin it and compare four times slower.
import { Packr, RESET_BUFFER_MODE } from 'msgpackr/pack'
import type { StateMachine } from '../backend.js'
import { HEADER_BYTES } from './page.js'
import { Rows } from './rows.js'

/** The platform's own tables. Users' collections go by their names. */
export const SystemTable = {
  receipts: 0,
  actors: 1,
  reminders: 2,
  outbox: 3,
  inbox: 4,
  /** The last message taken from each partition. */
  watermarks: 5,
  deadLetters: 6,
} as const

export type TableId = string | number
export type CollectionKind = 'dictionary' | 'queue' | 'concurrentQueue'

export const Op = {
  set: 0,
  delete: 1,
  /** From the key up to, but not including, the value. */
  deleteRange: 2,
  /** Only if the stored value still starts with the given one. */
  deleteIfUnchanged: 3,
  /** The key is the kind. Does nothing if the collection exists. */
  create: 4,
  clear: 5,
  remove: 6,
  /** The value is a page of rows from a snapshot. */
  load: 7,
} as const

/** A log record before encoding: four slots for each operation, which are its code, table, key and value. */
export type Ops = (string | number | Uint8Array)[]

export interface Table {
  kind?: CollectionKind
  rows: Rows
}

export type StoreChange =
  | { type: 'add' | 'update' | 'remove'; collection: string; key: string; value: string }
  | { type: 'clear' | 'collectionAdded' | 'collectionRemoved'; collection: string }
  | { type: 'rebuild' }

export type Snapshot = ReadonlyMap<TableId, Rows>

const SNAPSHOT_CHUNK_BYTES = 2 ** 18
/** Where the pages of a chunk are gathered, which is done in one go. */
const CHUNK_ROOM = Buffer.allocUnsafeSlow(SNAPSHOT_CHUNK_BYTES)
const NO_ROWS = new Rows()
const packr = new Packr({ useRecords: false })

export function encodeOps(ops: Ops): Uint8Array {
  // The packer gives a view of a buffer that it reuses.
  return Buffer.from(packr.pack(ops, RESET_BUFFER_MODE))
}

function decodeOps(record: Uint8Array): Ops {
  return packr.unpack(record) as Ops
}

/** The committed state of one replica. */
export class Store implements StateMachine {
  tables = new Map<TableId, Table>()
  /** Hears of changes to users' collections, once the whole record is applied. */
  listener?: (changes: StoreChange[]) => void
  private frozen?: Snapshot

  get bytes(): number {
    let bytes = 0
    for (const { rows } of this.tables.values()) bytes += rows.bytes + HEADER_BYTES * rows.size
    return bytes
  }

  /** Not to be changed, nor kept past the next commit. */
  rows(table: TableId): Rows {
    return this.tables.get(table)?.rows ?? NO_ROWS
  }

  apply(record: Uint8Array): void {
    this.applyOps(decodeOps(record))
  }

  applyOps(ops: Ops): void {
    this.frozen = undefined
    const changes: StoreChange[] | undefined = this.listener && []
    for (let at = 0; at < ops.length; at += 4) {
      const id = ops[at + 1] as TableId
      this.applyOp(
        ops[at] as number,
        id,
        ops[at + 2] as string,
        ops[at + 3] as string,
        typeof id === 'string' ? changes : undefined,
      )
    }
    if (changes?.length) this.listener?.(changes)
  }

  /** Every table as it is now, whatever happens later. */
  freeze(): Snapshot {
    this.frozen ??= new Map([...this.tables].map(([id, { rows }]) => [id, rows.clone()]))
    return this.frozen
  }

  snapshot(): Iterable<Uint8Array> {
    const creations = [...this.tables].flatMap(([id, { kind }]) => (kind ? [Op.create, id, kind, ''] : []))
    return chunksOf(creations, this.freeze())
  }

  replaceWith(other: this): void {
    this.tables = other.tables
    this.frozen = undefined
    this.listener?.([{ type: 'rebuild' }])
  }

  private applyOp(code: number, id: TableId, key: string, value: string, changes: StoreChange[] | undefined): void {
    if (!(code <= Op.load)) throw new RipstopError('unsupportedFormat', `Operation ${code} needs a newer Ripstop`)
    const collection = id as string
    let table = this.tables.get(id)
    if (!table) {
      if (code !== Op.set && code !== Op.load && code !== Op.create) return
      table = { kind: code === Op.create ? (key as CollectionKind) : undefined, rows: new Rows() }
      this.tables.set(id, table)
      changes?.push({ type: 'collectionAdded', collection })
    }
    const { rows } = table
    switch (code) {
      case Op.set: {
        const { size } = rows
        rows.set(key, value)
        changes?.push({ type: rows.size > size ? 'add' : 'update', collection, key, value })
        break
      }
      case Op.delete:
      case Op.deleteIfUnchanged: {
        const old = rows.get(key)
        if (!old?.startsWith(value)) break
        rows.delete(key)
        changes?.push({ type: 'remove', collection, key, value: old })
        break
      }
      case Op.deleteRange:
        rows.deleteRange(key, value)
        break
      case Op.load:
        rows.load(value as unknown as Uint8Array)
        if (changes && changes[0]?.type !== 'rebuild') changes.unshift({ type: 'rebuild' })
        break
      case Op.clear:
        table.rows = new Rows()
        changes?.push({ type: 'clear', collection })
        break
      case Op.remove:
        this.tables.delete(id)
        changes?.push({ type: 'clear', collection }, { type: 'collectionRemoved', collection })
        break
      default:
    }
  }
}

/** Throws if it is not a chunk of a snapshot. */
export function countRows(chunk: Uint8Array): number {
  const ops = decodeOps(chunk)
  if (!Array.isArray(ops) || ops.length % 4 !== 0) throw new RipstopError('damaged', 'A chunk is malformed')
  const store = new Store()
  store.applyOps(ops)
  return [...store.tables.values()].reduce((sum, { rows }) => sum + rows.size, 0)
}

function* chunksOf(creations: Ops, snapshot: Snapshot): Generator<Uint8Array> {
  let ops = creations
  let bytes = 0
  for (const [id, rows] of snapshot) {
    for (const page of rows.filledPages()) {
      const packed = page.pack(CHUNK_ROOM.subarray(bytes))
      ops.push(Op.load, id, '', packed)
      bytes += packed.length
      if (bytes < SNAPSHOT_CHUNK_BYTES) continue
      yield encodeOps(ops)
      ops = []
      bytes = 0
    }
  }
  if (ops.length > 0) yield encodeOps(ops)
}
