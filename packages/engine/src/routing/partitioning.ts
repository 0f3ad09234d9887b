import { crc32 } from 'node:zlib'
import {
  encodeKey,
  formatKey,
  RipstopError,
  type ActorId,
  type Key,
  type PartitionScheme,
  type ServiceManifest,
} from '@ripstop/core'
import { refuseUnknown } from '../membership/cluster-map.js'

type Int64Scheme = Extract<PartitionScheme, { scheme: 'uniformInt64' }>

/** Part of the stored format: changing it would strand existing state in the wrong partitions. */
function spread(text: string, count: number): number {
  // CRC-32 is linear, so similar keys need mixing before their high bits can be trusted.
  const checksum = crc32(text)
  const mixed = Math.imul(checksum ^ (checksum >>> 16), 0x9e3779b1) >>> 0
  return Math.floor((mixed * count) / 2 ** 32)
}

/** Inclusive. The ranges differ in size by one at most. */
export function boundsOf({ low, high, count }: Int64Scheme, index: number): { low: bigint; high: bigint } {
  const size = BigInt(high) - BigInt(low) + 1n
  const start = (at: number): bigint => BigInt(low) + (size * BigInt(at) + BigInt(count - 1)) / BigInt(count)
  return { low: start(index), high: start(index + 1) - 1n }
}

function locateInteger({ low, high, count }: Int64Scheme, key: bigint): number {
  return Number(((key - BigInt(low)) * BigInt(count)) / (BigInt(high) - BigInt(low) + 1n))
}

export function locateActor({ partitions }: ServiceManifest, id: ActorId): number {
  const scheme = partitions as Int64Scheme
  return typeof id === 'string' ? spread(id, scheme.count) : locateInteger(scheme, id)
}

/** A number and its text are the same key, so that `?key=5` finds what `ctx.service(Def, 5)` does. */
export function locateKey({ name, partitions }: ServiceManifest, key: Key | undefined): number {
  if (partitions.scheme === 'singleton') return 0
  if (key === undefined)
    throw new RipstopError(
      'invalidArgument',
      `${name} is partitioned (${partitions.scheme}), so a call to it needs a key`,
    )
  const encoded = encodeKey(key)
  const text = typeof key === 'object' ? encoded : String(key)
  if (partitions.scheme === 'hash') return spread(text, partitions.count)
  if (partitions.scheme === 'named') {
    const index = partitions.names.indexOf(text)
    return index === -1 ? refuseUnknown(`partition of ${name}`, text, partitions.names) : index
  }
  if (/^-?\d{1,19}$/.test(text) && BigInt(text) >= BigInt(partitions.low) && BigInt(text) <= BigInt(partitions.high)) {
    return locateInteger(partitions, BigInt(text))
  }
  throw new RipstopError(
    'invalidArgument',
    `The key of ${name} is an integer from ${partitions.low} to ${partitions.high}, not ${formatKey(key)}`,
  )
}

export function describeKeys(partitions: PartitionScheme, index: number): string | undefined {
  if (partitions.scheme === 'named') return partitions.names[index]
  if (partitions.scheme !== 'uniformInt64') return undefined
  const { low, high } = boundsOf(partitions, index)
  return `${low}..${high}`
}
