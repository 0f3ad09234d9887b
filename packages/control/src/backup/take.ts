import type { BackupManifest, ClusterCommands } from '@ripstop/core'
import { BUNDLE_FILE, CHECKSUM_FILE, checksumOf, chunkFile, FORMAT, INDEX_FILE } from './format.js'
import type { BackupFile, BackupIndex } from './format.js'

/** The files of a backup that has begun, read from the cluster one chunk at a time. */
export async function* backupFiles(
  api: Pick<ClusterCommands, 'readBackup'>,
  id: string,
  { bundle, ...manifest }: BackupManifest,
): AsyncGenerator<BackupFile> {
  let checksums = ''
  const listed = (name: string, bytes: Uint8Array): BackupFile => {
    checksums += `${checksumOf(bytes)}  ${name}\n`
    return { name, bytes }
  }

  yield listed(BUNDLE_FILE, Buffer.from(bundle))
  const index: BackupIndex = { format: FORMAT, ...manifest, partitions: [] }
  for (const [partition, description] of manifest.partitions.entries()) {
    let chunk = 0
    for (let bytes; (bytes = await api.readBackup({ id, partition, chunk })); chunk++) {
      yield listed(chunkFile(partition, chunk), bytes)
    }
    index.partitions.push({ ...description, chunks: chunk })
  }
  yield listed(INDEX_FILE, Buffer.from(`${JSON.stringify(index, null, 2)}\n`))
  yield { name: CHECKSUM_FILE, bytes: Buffer.from(checksums) }
}
