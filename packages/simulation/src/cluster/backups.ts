import type { BackupManifest, ClusterApi } from '@ripstop/core'

/** A whole backup, in memory. */
export interface Backup {
  manifest: BackupManifest
  chunks: Uint8Array[][]
}

/** Reads a backup that has begun, and ends it. */
export async function readBackup(
  api: ClusterApi,
  { id, manifest }: Awaited<ReturnType<ClusterApi['beginBackup']>>,
): Promise<Backup> {
  const chunks: Uint8Array[][] = []
  for (const partition of manifest.partitions.keys()) {
    const list: Uint8Array[] = []
    for (let bytes; (bytes = await api.readBackup({ id, partition, chunk: list.length }));) list.push(bytes)
    chunks.push(list)
  }
  await api.endBackup({ id })
  return { manifest, chunks }
}

/** Gives what `restore` needs of the backup. */
export async function stageBackup(
  api: ClusterApi,
  { manifest, chunks }: Backup,
): Promise<{ app: string; manifest: BackupManifest; chunks: string[][] }> {
  const stage = (list: Uint8Array[]): Promise<string[]> => Promise.all(list.map((bytes) => api.stageChunk({ bytes })))
  return { app: manifest.app, manifest, chunks: await Promise.all(chunks.map(stage)) }
}
