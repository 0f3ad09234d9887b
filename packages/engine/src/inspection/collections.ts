import { createHash } from 'node:crypto'
import {
  decodeKey,
  decodePart,
  encodeKey,
  encodeValue,
  formatKey,
  toPlainJson,
  type Clock,
  type CollectionInfo,
  type EntryView,
  type Key,
  type Page,
  type PageInput,
} from '@ripstop/core'
import { EXISTENCE } from '../actors/activation.js'
import { refuseUnknown } from '../membership/cluster-map.js'
import type { ReplicaHost } from '../services/replica-host.js'
import { compareText, prefixRange, type KeyRange } from '../state/key-ranges.js'
import type { Rows } from '../state/rows.js'
import { SystemTable, type Store } from '../state/store.js'
import { orderNumber } from '../state/writer.js'
import { fromRowId, pageRows, toRowId } from './paging.js'
import { withoutSecrets } from './secrets.js'
import { IN_A_LIST, ON_ITS_OWN, viewValue, type ViewLimits } from './value-view.js'

/** An actor type's rows show as one collection. */
const ACTORS = 'actors'
const DIGEST_SLICE_BYTES = 2 ** 19

type Selection = { collection: string; prefix?: string } & PageInput

interface Opened {
  kind: CollectionInfo['kind']
  rows: Rows
}

export function listCollections(store: Store): CollectionInfo[] {
  const collections = [...store.tables].flatMap(([id, { kind, rows }]): CollectionInfo[] => {
    if (id === SystemTable.actors) return [{ name: ACTORS, kind: 'actors', count: rows.size, bytes: rows.bytes }]
    return kind ? [{ name: String(id), kind, count: rows.size, bytes: rows.bytes }] : []
  })
  return collections.sort((a, b) => compareText(a.name, b.name))
}

export function listEntries(host: ReplicaHost, selection: Selection): Page<EntryView> {
  const { kind, rows } = open(host.store, selection.collection)
  return pageRows(rows, rangesOf(kind, selection.prefix), selection, (key, value) =>
    viewEntry(host, kind, key, value, IN_A_LIST),
  )
}

export function findEntry(host: ReplicaHost, collection: string, id: string): EntryView | null {
  const { kind, rows } = open(host.store, collection)
  const key = fromRowId(id)
  const value = rows.get(key)
  return value === undefined ? null : viewEntry(host, kind, key, value, ON_ITS_OWN)
}

/** Each line is `{ "key", "value" }` in plain JSON. Where that loses types, `encoded` has the exact pair. */
export function exportEntries(host: ReplicaHost, selection: Selection): Page<string> {
  const { kind, rows } = open(host.store, selection.collection)
  return pageRows(rows, rangesOf(kind, selection.prefix), selection, (row, stored) => {
    const key = withoutSecrets(encodeValue(keyOf(kind, row)), host)
    const value = withoutSecrets(stored || 'null', host)
    const [plainKey, plainValue] = [toPlainJson(key), toPlainJson(value)]
    const exact = plainKey === key && plainValue === value ? '' : `,"encoded":${JSON.stringify({ key, value })}`
    return `{"key":${plainKey},"value":${plainValue}${exact}}`
  })
}

/** Of the state as it is when called. It is read a slice at a time, so calls go on meanwhile. */
export async function digestOf(store: Store, clock: Clock): Promise<{ rows: number; digest: string }> {
  // A replica that was built from a snapshot lacks the system tables that are empty.
  const tables = [...store.freeze()].filter(([id, rows]) => typeof id === 'string' || rows.size > 0)
  const hash = createHash('sha256')
  let count = 0
  let slice = ''
  for (const [id, rows] of tables.sort(([a], [b]) => compareText(JSON.stringify(a), JSON.stringify(b)))) {
    slice += `${JSON.stringify(id)} ${rows.size}\n`
    count += rows.size
    for (const [key, value] of rows.scan()) {
      slice += `${key.length} ${value.length} ${key}${value}`
      if (slice.length < DIGEST_SLICE_BYTES) continue
      hash.update(slice)
      slice = ''
      await new Promise<void>((resolve) => clock.defer(resolve))
    }
  }
  return { rows: count, digest: hash.update(slice).digest('hex').slice(0, 16) }
}

function open(store: Store, name: string): Opened {
  const table = store.tables.get(name)
  if (table?.kind) return { kind: table.kind, rows: table.rows }
  if (name === ACTORS) return { kind: 'actors', rows: store.rows(SystemTable.actors) }
  return refuseUnknown(
    'collection',
    name,
    listCollections(store).map((collection) => collection.name),
  )
}

/** The rows whose first part is text that starts with `prefix`. */
export function textPartRange(prefix: string): KeyRange {
  return prefixRange(encodeKey([prefix]).slice(1, -1))
}

function rangesOf(kind: Opened['kind'], prefix: string | undefined): KeyRange[] {
  if (!prefix) return [{}]
  if (kind === 'actors') return [textPartRange(prefix)]
  return kind === 'dictionary' ? [prefixRange(encodeKey(prefix)), prefixRange(encodeKey([prefix]).slice(0, -1))] : []
}

function keyOf(kind: Opened['kind'], row: string): Key {
  if (kind === 'dictionary') return decodeKey(row)
  if (kind !== 'actors') return orderNumber(row)
  const [id, end] = decodePart(row, 0)
  return row.slice(end) === EXISTENCE ? [id] : [id, row.slice(end + 1)]
}

function viewEntry(host: ReplicaHost, kind: Opened['kind'], row: string, value: string, limits: ViewLimits): EntryView {
  const key = keyOf(kind, row)
  const isQueue = kind === 'queue' || kind === 'concurrentQueue'
  return {
    id: toRowId(row),
    key: isQueue ? String(key) : host.redact(formatKey(key)),
    // The row that says that an actor exists has no value.
    value: viewValue(withoutSecrets(value || 'null', host), limits),
    bytes: Buffer.byteLength(value),
  }
}
