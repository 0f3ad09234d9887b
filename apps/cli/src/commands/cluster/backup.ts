import { createReadStream } from 'node:fs'
import { mkdir, readdir, rmdir, stat } from 'node:fs/promises'
import type { BackupSummary, UploadedBackup } from '@ripstop/control/types'
import { hasCode, messageOf, RipstopError } from '@ripstop/core'
import type { Command } from 'commander'
import { count, formatBytes, formatTime } from '../../terminal/format.js'
import { note } from '../../terminal/output.js'
import { clusterCommand, connected, hintOnConflict, report } from './command.js'
import type { Connection } from './connection.js'
import { follow, printDone, requireSuccess } from './operation.js'
import { readSecrets, secretOption } from '../parsers.js'

export function addBackupCommands(program: Command): void {
  clusterCommand(program, 'backup <app>', "save an app's code, parameters and state as of one moment", [
    'backup shop --to ./backups/monday',
  ])
    .requiredOption('--to <folder>', 'a new or empty folder on this machine')
    .action(connected(backup))

  clusterCommand(program, 'restore <app>', 'verify a backup, then put the app back as it was', [
    'restore shop --from ./backups/monday',
    'restore shop --from ./backups/monday --force',
    'restore shop-copy --from shop.tar --secret STRIPE_KEY',
  ])
    .requiredOption('--from <path>', "a backup's folder on this machine, or a file saved from the dashboard")
    .option('--force', 'replace state that is newer than the backup')
    .addOption(secretOption())
    .action(connected(restore))
}

function describe({ app, version, rows, partitions, bytes }: BackupSummary): string {
  return `${app} ${version}: ${count(rows, 'row')} in ${count(partitions, 'partition')}, ${formatBytes(bytes)}`
}

async function* withProgress(
  cluster: Connection,
  verb: string,
  chunks: AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  let bytes = 0
  for await (const chunk of chunks) {
    bytes += chunk.length
    cluster.progress.show(`${verb} ${Math.floor(bytes / 2 ** 20)} MiB`)
    yield chunk
  }
}

async function backup(cluster: Connection, app: string, { to }: { to: string }): Promise<void> {
  const { saveBackup, unpackFiles } = await import('@ripstop/control/backup')
  const created = await mkdir(to, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new RipstopError('invalidArgument', `${to} cannot be used as a folder: ${messageOf(error)}`)
  })
  if ((await readdir(to)).length > 0) {
    throw new RipstopError(
      'conflict',
      `${to} is not empty. A backup never overwrites anything: give a new or empty folder.`,
    )
  }
  try {
    const { body } = await cluster.request(`/api/backup?${new URLSearchParams({ app }).toString()}`)
    const { summary } = await saveBackup(
      to,
      unpackFiles(withProgress(cluster, 'Received', body as AsyncIterable<Uint8Array>)),
    )
    report(cluster, { ...summary, folder: to }, () => {
      printDone(`Backed up ${describe(summary)}, to ${to}`)
      if (summary.secretNames.length > 0)
        note(`Secrets are not in it. Keep these elsewhere: ${summary.secretNames.join(', ')}`)
    })
  } catch (error) {
    if (created !== undefined) await rmdir(to).catch(() => undefined)
    if (!hasCode(error, 'damaged')) throw error
    throw new RipstopError('unavailable', `The backup did not arrive whole, so nothing was kept. ${error.message}`)
  }
}

async function readBackup(cluster: Connection, path: string): Promise<AsyncIterable<Uint8Array>> {
  const found = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT'
      ? new RipstopError('notFound', `There is no backup at ${path}: it does not exist.`)
      : error
  })
  if (!found.isDirectory()) return createReadStream(path)
  const { packFiles, readFiles, verifyFolder } = await import('@ripstop/control/backup')
  cluster.progress.show('Verifying the backup')
  return packFiles(readFiles(await verifyFolder(path)))
}

async function restore(
  cluster: Connection,
  app: string,
  options: { from: string; force?: boolean; secret?: string[] },
): Promise<void> {
  const secrets = readSecrets(options.secret)
  const body = withProgress(cluster, 'Sent', await readBackup(cluster, options.from))
  const response = await cluster.request('/api/backup', { method: 'POST', body, duplex: 'half' })
  const { upload, ...summary } = (await response.json()) as UploadedBackup

  const warning = summary.app === app ? '' : `This is a backup of ${summary.app}, not of ${app}. `
  cluster.progress.show('Handing the backup to the cluster')
  const begun = await cluster.api.restore
    .mutate({ upload, app, secrets, isForced: options.force })
    .catch(hintOnConflict(cluster, !options.force && `${warning}To replace it all the same, add --force.`))
  const operation = requireSuccess(await follow(cluster, begun))
  report(cluster, { backup: summary, operation }, () => {
    printDone(`Restored ${describe({ ...summary, app })}, as of ${formatTime(summary.takenAt)}`, operation)
  })
}
