import {
  partitionCount,
  randomId,
  RipstopError,
  type AppManifest,
  type BackupManifest,
  type ClusterCommands,
  type Operation,
} from '@ripstop/core'
import { partitionId } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { checkAppName, inspectBundle, resolveParameters } from './deploy-input.js'
import type { Deployments } from './deployments.js'
import { checkRoom } from './room-plan.js'
import { checkPlaceable, deleteApp, putApp, servicesAfter } from './services.js'
import type { StagedChunks } from './staged-chunks.js'

const POSITION_TIMEOUT_MS = 2_000

/** Replaces the app, if there is one, in a single change of the records. New replicas then load the chunks. */
export async function restore(
  context: ManagerContext,
  deployments: Deployments,
  staged: StagedChunks,
  input: Parameters<ClusterCommands['restore']>[0],
): Promise<Operation> {
  const { map, blobs, clock } = context
  const { app: name, manifest: backup, chunks, isForced } = input
  checkAppName(name)
  const { manifest, codeHash } = await inspectBundle(context, backup.bundle)
  checkWhole(manifest, backup, chunks)
  await checkRows(staged, backup, chunks)
  const parameters = resolveParameters(manifest.parameters, backup.parameters, {})
  const replaced = map.apps.get(name)
  const secrets = { ...map.release(replaced?.release)?.secrets, ...input.secrets }
  const lacking = backup.secretNames.filter((secret) => !Object.hasOwn(secrets, secret))
  if (lacking.length > 0)
    throw new RipstopError(
      'invalidArgument',
      `A backup holds no secrets, and this app needs: ${lacking.join(', ')}. Give them with --secret`,
    )
  const bundle = await blobs.put(Buffer.from(backup.bundle))
  const newer = isForced ? undefined : await findNewerState(context, name, backup)
  if (newer)
    throw new RipstopError(
      'conflict',
      `${newer} may have state that is not in the backup, and a restore would destroy it`,
    )

  // Queues and messages are ordered by epoch, so the new log must begin after all that came before.
  const epoch = [...backup.partitions, ...map.partitionsOf(name)].reduce(
    (highest, other) => Math.max(highest, other.epoch),
    0,
  )
  const seeds = new Map(
    backup.partitions.map(({ service, index }, at) => [partitionId(name, service, index), chunks[at]]),
  )
  const services = servicesAfter([], manifest, manifest)
  checkPlaceable(context, undefined, manifest)
  checkRoom(context, name, services, true)
  deleteApp(context, name)
  const release = deployments.addRelease({ app: name, manifest, codeHash, parameters, secrets }, bundle)
  const lineage = randomId(context.environment.random)
  const app = {
    name,
    lineage,
    release: release.id,
    deployedAt: clock.now(),
    services,
    policyOverrides: backup.policyOverrides,
  }
  putApp(context, app, (partition) => ({ epoch, seed: seeds.get(partition), cause: 'a restore' }))
  const message = `${name} was restored from a backup of ${backup.app} ${backup.version}, taken at ${new Date(backup.takenAt).toISOString()}`
  context.emit({ type: 'app', app: name, severity: 'warning', message })
  return deployments.followFirstStart(release, `Restore ${name} ${manifest.version}`)
}

function checkWhole({ services }: AppManifest, { partitions }: BackupManifest, chunks: string[][]): void {
  const expected = services.flatMap(({ name, persisted, partitions: scheme }) =>
    persisted ? Array.from({ length: partitionCount(scheme) }, (_, index) => `${name}/${index}`) : [],
  )
  const present = new Set(partitions.map(({ service, index }) => `${service}/${index}`))
  const missing = expected.find((partition) => !present.has(partition))
  if (missing === undefined && partitions.length === expected.length && chunks.length === expected.length) return
  throw new RipstopError('damaged', `The backup does not match its own code${missing ? `: it lacks ${missing}` : ''}`)
}

/** A missing chunk must be found while the app is still there. */
async function checkRows(staged: StagedChunks, { partitions }: BackupManifest, chunks: string[][]): Promise<void> {
  for (const [at, { service, index, rows }] of partitions.entries()) {
    let found = 0
    for (const name of chunks[at] ?? []) found += await staged.rowsOf(name)
    if (found !== rows)
      throw new RipstopError('damaged', `The backup has ${found} of the ${rows} rows of ${service}/${index}`)
  }
}

/** A partition that cannot be asked counts as newer. */
async function findNewerState(
  { map, view, requests }: ManagerContext,
  app: string,
  backup: BackupManifest,
): Promise<string | undefined> {
  const saved = new Map(
    backup.partitions.map((partition) => [partitionId(app, partition.service, partition.index), partition]),
  )
  const checks = map.partitionsOf(app).map(async (record) => {
    if (!view.serviceOf(record).persisted) return undefined
    const copy = saved.get(record.id)
    if (copy?.uid !== `${map.apps.get(app)?.lineage}.${record.uid}`) return record.id
    const live = await requests.askPrimary(record.id, 'position', {}, POSITION_TIMEOUT_MS).catch(() => undefined)
    return live?.sequence === copy.sequence ? undefined : record.id
  })
  return (await Promise.all(checks)).find((partition) => partition !== undefined)
}
