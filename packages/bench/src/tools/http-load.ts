import { fileURLToPath } from 'node:url'
import { launch, until } from '../../../../e2e/process/harness.js'
import { HttpCaller } from './http-caller.js'
import { runLoops, type LoopResult } from './loops.js'

export interface HttpServer {
  url: string
  token: string
}

export const counterPath = (id: string | number, method = 'add'): string => `/apps/bench/actors/Counter/${id}/${method}`

/** Posts without pause on each connection, for a time or until a promise settles. Any reply but 200 ends it. */
export async function loadOverHttp(
  { url, token }: HttpServer,
  connections: number,
  end: number | Promise<unknown>,
  nextPath: () => string,
  { body = '[1]', warmUpMs = 0 } = {},
): Promise<LoopResult> {
  const callers = await Promise.all(Array.from({ length: connections }, () => HttpCaller.open(url, token)))
  const post = async (loop: number): Promise<void> => {
    const status = await callers[loop]!.post(nextPath(), body)
    if (status !== 200) throw new Error(`A call to ${url} got ${status}`)
  }
  try {
    await runLoops(connections, warmUpMs, post)
    return await runLoops(connections, end, post)
  } finally {
    for (const caller of callers) caller.close()
  }
}

/** Runs one of this folder's baselines, which print their address, for as long as `work` takes. */
export async function withBareServer<Result>(
  script: 'bare-server' | 'postgres-bare-server',
  args: string[],
  work: (server: HttpServer) => Promise<Result>,
): Promise<Result> {
  const path = fileURLToPath(new URL(`${script}.ts`, import.meta.url))
  const { child, outcome } = launch([process.execPath, ...process.execArgv, path, ...args], {})
  try {
    await until(() => outcome.stdout || outcome.code !== null, script)
    if (outcome.code !== null) throw new Error(`${script} did not start:\n${outcome.stderr}`)
    return await work({ url: outcome.stdout.trim(), token: '' })
  } finally {
    child.kill('SIGKILL')
  }
}
