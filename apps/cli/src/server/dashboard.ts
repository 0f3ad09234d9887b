import { existsSync } from 'node:fs'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import { join } from 'node:path'
import { PACKAGE_ROOT } from '../package-root.js'

type PageHandler = (request: IncomingMessage, response: ServerResponse) => Promise<void>

const DASHBOARD = join(PACKAGE_ROOT, 'apps/dashboard')

/** Next starts with the first page request, so it never delays the engine, and costs nothing if nobody looks. */
export function createPageHandler(): PageHandler {
  let prepared: Promise<PageHandler> | undefined
  return async (request, response) => {
    if (!prepared && !existsSync(join(DASHBOARD, '.next/BUILD_ID'))) {
      response.writeHead(503, { 'content-type': 'text/plain; charset=utf-8' })
      response.end('The dashboard is not built. Run "npm run build" in Ripstop\'s folder, then reload.\n')
      return
    }
    prepared ??= prepareNext().catch((error: unknown) => {
      prepared = undefined
      throw error
    })
    const handle = await prepared
    await handle(request, response)
  }
}

async function prepareNext(): Promise<PageHandler> {
  Object.assign(process.env, { NODE_ENV: 'production' })
  // Next is CommonJS, and its types put the function one `default` deeper than Node does.
  const next = (await import('next')).default as unknown as typeof import('next').default
  // Next takes over the upgrade requests of the server that it is given. Ours belong to socket.io.
  const app = next({ dev: false, dir: DASHBOARD, quiet: true, httpServer: createServer() })
  await app.prepare()
  return app.getRequestHandler()
}
