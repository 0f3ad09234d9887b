import { existsSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf } from '@ripstop/core'
import { loadSamples } from '../../server/samples.js'
import { serve, type Server } from '../../server/serve.js'
import { takePostgresUrl } from './postgres-url.js'
import type { EmbeddedFlags } from './server-flags.js'

export interface UpFlags extends EmbeddedFlags {
  demo: boolean
  postgres?: string
}

export function up(flags: UpFlags): Promise<void> {
  // A cluster of machines is no place for a demo that nobody asked for.
  if (flags.postgres !== undefined) return serve(flags, { postgresUrl: takePostgresUrl(flags.postgres) })
  return serve(flags, {
    onReady: (server) =>
      onFirstStart(server, flags.demo).catch((error: unknown) =>
        server.logger.warn(`The demo was not deployed: ${messageOf(error)}`),
      ),
  })
}

/** A mark in the data folder keeps a demo that was declined or removed from coming back. */
async function onFirstStart({ api, dataFolder }: Server, wantsDemo: boolean): Promise<void> {
  const mark = join(dataFolder, 'started')
  if (existsSync(mark)) return
  if (wantsDemo && (await api.status()).apps.length === 0) {
    for (const sample of await loadSamples()) if (sample.isDemo) await api.deploy({ bundle: await sample.bundle() })
  }
  await writeFile(mark, '')
}
