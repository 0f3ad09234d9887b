import { existsSync } from 'node:fs'
import * as inspector from 'node:inspector'
import { resolve } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { type ClusterApi, type DeployInput, hasCode, messageOf } from '@ripstop/core'
import { traceApp } from '@ripstop/host/bundler'
import { serve, type Server } from '../../server/serve.js'
import { readSecrets } from '../parsers.js'
import type { EmbeddedFlags } from './server-flags.js'
import { SourceWatcher } from './source-watcher.js'

export interface DevFlags extends EmbeddedFlags {
  param?: Record<string, string>
  secret?: string[]
  inspect?: number | true
}

const DEBUGGER_PORT = 9229
/** After a failure the files to watch are unknown, since the missing one may be anywhere, so it polls. */
const RETRY_MS = 400
const FOLLOW_MS = 25

export async function dev(dir: string, flags: DevFlags): Promise<void> {
  if (!existsSync(dir)) throw new Error(`There is no file or folder at ${resolve(dir)}. Start one with "ripstop init".`)
  const secrets = readSecrets(flags.secret)
  if (flags.inspect !== undefined && inspector.url() === undefined) {
    inspector.open(flags.inspect === true ? DEBUGGER_PORT : flags.inspect, '127.0.0.1')
  }
  await serve({ logFormat: 'text', isQuiet: true, ...flags }, (server) => {
    void redeployOnSave(dir, { parameters: flags.param, secrets, isDevelopment: true }, server)
  })
}

async function redeployOnSave(dir: string, input: DeployInput, { api, logger, signal }: Server): Promise<void> {
  const watcher = new SourceWatcher()
  let lastBundle: string | undefined
  let lastError: string | undefined
  while (!signal.aborted) {
    const startedAt = performance.now()
    let sent: string | undefined
    try {
      const { bundle, files } = await traceApp(dir, { hasFullPaths: true })
      // A save between the bundling and the start of a new watch would be missed, so bundle once more.
      if (watcher.watch(files)) continue
      if (bundle !== lastBundle || lastError !== undefined) {
        sent = bundle
        const { id } = await api.deploy({ ...input, bundle })
        // Not awaited: the save that mends a version must not wait for that version to open.
        follow(api, id).then(
          () => logger.info(`Deployed in ${Math.round(performance.now() - startedAt)} ms`),
          (error: unknown) => logger.error(messageOf(error)),
        )
      }
      lastBundle = bundle
      lastError = undefined
      await watcher.changed()
    } catch (error) {
      if (messageOf(error) !== lastError) logger.error((lastError = messageOf(error)))
      const isCodeAtFault = sent !== undefined && hasCode(error, 'invalidApp', 'invalidArgument', 'tooLarge')
      await (isCodeAtFault ? watcher.changed() : delay(RETRY_MS))
    }
  }
}

async function follow(api: ClusterApi, id: string): Promise<void> {
  for (;;) {
    const { state, error } = await api.operation({ id })
    if (state === 'failed') throw new Error(error)
    if (state === 'succeeded') return
    await delay(FOLLOW_MS)
  }
}
