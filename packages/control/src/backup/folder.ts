import { mkdir, open, readdir, readFile, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { RipstopError } from '@ripstop/core'
import { describeIssues } from '../api/failures.js'
import type { BackupSummary } from '../api/records.js'
import { backupIndex, BUNDLE_FILE, CHECKSUM_FILE, checksumOf, chunkFile, FORMAT, INDEX_FILE } from './format.js'
import type { BackupFile, BackupIndex } from './format.js'

export interface VerifiedBackup {
  folder: string
  index: BackupIndex
  files: string[]
  summary: BackupSummary
}

function damaged(reason: string): RipstopError {
  return new RipstopError('damaged', `The backup is damaged or incomplete: ${reason}`)
}

/** Writes, syncs and verifies a backup. If that fails, it removes the files that it wrote, and no others. */
export async function saveBackup(folder: string, files: AsyncIterable<BackupFile>): Promise<VerifiedBackup> {
  await mkdir(folder, { recursive: true, mode: 0o700 })
  const written = new Set<string>()
  try {
    for await (const { name, bytes } of files) {
      if (written.has(name)) throw damaged(`it has ${name} twice, so it may be several backups in one archive`)
      const file = await open(join(folder, name), 'wx', 0o600)
      written.add(name)
      await file
        .writeFile(bytes)
        .then(() => file.sync())
        .finally(() => file.close())
    }
    // Windows cannot sync a folder.
    if (process.platform !== 'win32') {
      const handle = await open(folder, 'r')
      await handle.sync().finally(() => handle.close())
    }
    return await verifyFolder(folder)
  } catch (error) {
    for (const name of written) await rm(join(folder, name), { force: true })
    throw error
  }
}

export async function* readFiles({ folder, files }: VerifiedBackup): AsyncGenerator<BackupFile> {
  for (const name of files) yield { name, bytes: await readFile(join(folder, name)) }
}

/** Reads every byte of the backup. Other files in the folder are ignored. */
export async function verifyFolder(folder: string): Promise<VerifiedBackup> {
  const present = new Set(await readdir(folder))
  if (![INDEX_FILE, BUNDLE_FILE, CHECKSUM_FILE].some((name) => present.has(name))) {
    throw new RipstopError('invalidArgument', `This is not a Ripstop backup: it has no ${INDEX_FILE}`)
  }
  const read = (name: string): Promise<Buffer> => {
    if (!present.has(name)) throw damaged(`${name} is missing`)
    return readFile(join(folder, name))
  }

  const index = parseIndex((await read(INDEX_FILE)).toString())
  const lines = (await read(CHECKSUM_FILE)).toString().matchAll(/([0-9a-f]{64}) [ *](\S+)/g)
  const checksums = new Map([...lines].map(([, checksum, name]) => [name, checksum]))
  const files = [CHECKSUM_FILE]
  let bytes = 0
  for (const name of filesOf(index)) {
    const content = await read(name)
    if (!checksums.has(name)) throw damaged(`${CHECKSUM_FILE} does not list ${name}`)
    if (checksums.get(name) !== checksumOf(content)) throw damaged(`${name} does not match its checksum`)
    files.push(name)
    bytes += content.length
  }

  const { app, version, takenAt, secretNames, partitions } = index
  const rows = partitions.reduce((sum, partition) => sum + partition.rows, 0)
  const summary = { app, version, takenAt, secretNames, partitions: partitions.length, rows, bytes }
  return { folder, index, files, summary }
}

function* filesOf({ partitions }: BackupIndex): Generator<string> {
  yield INDEX_FILE
  yield BUNDLE_FILE
  for (const [partition, { chunks }] of partitions.entries()) {
    for (let chunk = 0; chunk < chunks; chunk++) yield chunkFile(partition, chunk)
  }
}

function parseIndex(text: string): BackupIndex {
  let json: { format?: unknown } | null
  try {
    json = JSON.parse(text) as typeof json
  } catch {
    throw damaged(`${INDEX_FILE} is not valid JSON`)
  }
  if (typeof json?.format === 'number' && json.format > FORMAT) {
    const formats = `it has format ${json.format}, and this release reads format ${FORMAT}`
    throw new RipstopError('unsupportedFormat', `The backup was written by a newer Ripstop: ${formats}`)
  }
  const parsed = backupIndex.safeParse(json)
  if (!parsed.success) throw damaged(`in ${INDEX_FILE}, ${describeIssues(parsed.error)}`)
  return parsed.data
}
