import { createHash } from 'node:crypto'
import { z } from 'zod'
import { name, parameters, policyOverride, time } from '../api/inputs.js'

export const FORMAT = 1
export const INDEX_FILE = 'backup.json'
export const BUNDLE_FILE = 'app.cjs'
/** Written last, and as `sha256sum` writes it. */
export const CHECKSUM_FILE = 'SHA256SUMS'
export const MAX_FILE_BYTES = 256 * 2 ** 20

export interface BackupFile {
  name: string
  bytes: Uint8Array
}

const count = z.int().min(0)

export const backupIndex = z.object({
  format: z.literal(FORMAT),
  app: name,
  version: name,
  takenAt: time,
  parameters,
  secretNames: z.array(name),
  policyOverrides: z.record(name, policyOverride),
  partitions: z.array(
    z.object({ service: name, index: count, uid: name, epoch: count, sequence: count, rows: count, chunks: count }),
  ),
})

export type BackupIndex = z.infer<typeof backupIndex>

/** Names hold nothing that a user chose, so every file system takes them. */
export function chunkFile(partition: number, chunk: number): string {
  return `state-${partition}-${chunk}.bin`
}

export function isBackupFile(file: string): boolean {
  return [INDEX_FILE, BUNDLE_FILE, CHECKSUM_FILE].includes(file) || /^state-\d{1,9}-\d{1,9}\.bin$/.test(file)
}

export function checksumOf(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('hex')
}
