import { existsSync } from 'node:fs'
import * as inspector from 'node:inspector'
import { resolve } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { type ClusterApi, type DeployInput, hasCode, messageOf, RipstopError } from '@ripstop/core'
import { traceApp } from '@ripstop/host/bundler'
import { serve, type Server } from '../../server/serve.js'
import { readSecrets } from '../parsers.js'
import { DevLog } from './dev-log.js'
import type { EmbeddedFlags } from './server-flags.js'
import { SourceWatcher } from './source-watcher.js'

export interface DevFlags extends EmbeddedFlags {
  param?: Record<string, string>
  secret?: string[]
  inspect?: number | true
}

const DEBUGGER_PORT = 9229
/** After a failure to bundle, the files to watch are unknown, since the missing one may be anywhere, so it polls. */
const REBUNDLE_MS = 400
/** A refusal that is about the cluster's state can end without a save. */
const REDEPLOY_MS = 2_000
const FOLLOW_MS = 25

export async function dev(dir: string, flags: DevFlags): Promise<void> {
  if (!existsSync(dir)) {
    throw new RipstopError('notFound', `There is no file or folder at ${resolve(dir)}. Start one with "ripstop init".`)
  }
  const secrets = readSecrets(flags.secret)
  if (flags.inspect !== undefined && inspector.url() === undefined) {
    inspector.open(flags.inspect === true ? DEBUGGER_PORT : flags.inspect, '127.0.0.1')
  }
  const log = new DevLog()
  const input = { parameters: flags.param, secrets, isDevelopment: true }
  await serve(
    { logFormat: 'text', ...flags },
    {
      onReady: (server) => void redeployOnSave(dir, input, server, log),
      log: (logger, batch) => log.write(logger, batch),
    },
  )
}

async function redeployOnSave(dir: string, input: DeployInput, server: Server, log: DevLog): Promise<void> {
  const { api, logger, signal } = server
  const watcher = new SourceWatcher()
  let lastError: string | undefined
  while (!signal.aborted) {
    const startedAt = performance.now()
    let isBundled = false
    try {
      const { bundle, files } = await traceApp(dir, { hasFullPaths: true })
      // A save between the bundling and the start of a new watch would be missed, so bundle once more.
      if (watcher.watch(files)) continue
      isBundled = true
      const { id } = await api.deploy({ ...input, bundle })
      log.startOver()
      lastError = undefined
      // Not awaited: the save that mends a version must not wait for that version to open.
      follow(api, id).then(
        () => logger.info(`Deployed in ${Math.round(performance.now() - startedAt)} ms`),
        (error: unknown) => logger.error(messageOf(error)),
      )
      await watcher.changed()
    } catch (error) {
      if (messageOf(error) !== lastError) logger.error(withWayOut((lastError = messageOf(error))))
      if (!isBundled) await delay(REBUNDLE_MS)
      else await watcher.changed(hasCode(error, 'invalidApp', 'invalidArgument', 'tooLarge') ? undefined : REDEPLOY_MS)
    }
  }
}

/** Renaming an actor is an everyday edit, and the cluster's refusal is worded for one whose state matters. */
function withWayOut(refusal: string): string {
  if (!refusal.includes('remove the app')) return refusal
  return `${refusal}.\nIf its state can go, run "ripstop remove APP --yes" in another terminal. This code then starts afresh.`
}

async function follow(api: ClusterApi, id: string): Promise<void> {
  for (;;) {
    const { state, error } = await api.operation({ id })
    if (state === 'failed') throw new Error(error)
    if (state === 'succeeded') return
    await delay(FOLLOW_MS)
  }
}
