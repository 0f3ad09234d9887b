import type { Leadership } from '../backend.js'
import type { ReplicaHost } from '../services/replica-host.js'
import { encodeOps, Op, SystemTable } from '../state/store.js'

/** Chunks that are in the log at once. */
const WINDOW = 16

/** Writes a backup's chunks into an empty partition. Doing so again, after a failover, changes nothing. */
export async function loadSeed(
  { store, map, app }: ReplicaHost,
  leadership: Leadership,
  blobs: string[],
  fetchBlob: (name: string) => Promise<Uint8Array>,
): Promise<void> {
  const append = (record: Uint8Array): Promise<void> =>
    new Promise((resolve) =>
      leadership.append(record, () => {
        store.apply(record)
        resolve()
      }),
    )
  for (let at = 0; at < blobs.length; at += WINDOW) {
    const chunks = await Promise.all(blobs.slice(at, at + WINDOW).map(fetchBlob))
    await Promise.all(chunks.map(append))
  }
  // A sender that was not backed up numbers its messages afresh, and its old watermark would hide them.
  const restored = new Set(map.requireApp(app).services.flatMap(({ name, persisted }) => (persisted ? [name] : [])))
  const senders = Array.from(store.rows(SystemTable.watermarks).scan(), ([sender]) => sender)
  const stale = senders.filter((sender) => !restored.has(sender.slice(0, sender.indexOf('/'))))
  await append(encodeOps(stale.flatMap((sender) => [Op.delete, SystemTable.watermarks, sender, ''])))
}
