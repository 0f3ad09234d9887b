import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { makeTempFolder, removeFolder } from '../../../../e2e/process/harness.js'
import { HttpCaller } from '../tools/http-caller.js'
import { randomBelow } from '../tools/keys.js'
import { runLoops, type LoopResult } from '../tools/loops.js'
import { Stage, type Scenario } from '../tools/stage.js'

const pathOf = (id: number): string => `/apps/bench/actors/Counter/a${id}/add`

async function overHttp(
  url: string,
  token: string,
  connections: number,
  durationMs: number,
  step: (caller: HttpCaller) => Promise<unknown>,
): Promise<LoopResult> {
  const callers = await Promise.all(Array.from({ length: connections }, () => HttpCaller.open(url, token)))
  try {
    await runLoops(connections, 1_000, (loop) => step(callers[loop]!))
    return await runLoops(connections, durationMs, (loop) => step(callers[loop]!))
  } finally {
    for (const caller of callers) caller.close()
  }
}

async function mustPost(caller: HttpCaller, path: string, body = '[1]'): Promise<void> {
  const status = await caller.post(path, body)
  if (status !== 200) throw new Error(`${path} gave ${status}`)
}

/** A durable increment, through the gateway and the client, beside a bare server that syncs three files. */
export const calls: Scenario = async (options) => {
  const { scale, durationMs, report } = options
  const actors = 1_000 * scale
  const shapes = (): [name: string, connections: number, nextId: () => number][] => {
    let fresh = actors
    return [
      [`${actors} actors`, 64, () => randomBelow(actors)],
      ['one actor', 64, () => 0],
      ['a new actor each time', 64, () => fresh++],
      ['one caller', 1, () => 0],
    ]
  }
  const measure = async (server: string, url: string, token: string): Promise<void> => {
    for (const [name, connections, nextId] of shapes()) {
      const { perSecond, p50Ms } = await overHttp(url, token, connections, durationMs, (caller) =>
        mustPost(caller, pathOf(nextId())),
      )
      report(`${server}, ${name}`, perSecond, `/s (p50 ${p50Ms.toFixed(2)} ms)`)
    }
  }

  const folder = makeTempFolder()
  const script = fileURLToPath(new URL('../tools/bare-server.ts', import.meta.url))
  const bare = spawn(process.execPath, [...process.execArgv, script, folder], { stdio: ['ignore', 'pipe', 'inherit'] })
  try {
    await measure('bare server', String(await once(bare.stdout, 'data')).trim(), '')
  } finally {
    bare.kill()
    removeFolder(folder)
  }
  await Stage.use(options, ({ cluster }) => measure('gateway', cluster.gatewayUrl, cluster.token))
}

export const client: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    const actors = 1_000 * options.scale
    const add = (): Promise<number> => stage.client.actor('Counter', `a${randomBelow(actors)}`).add(1)
    for (const callers of [1, 64, 1_024]) await stage.rate(`client, ${actors} actors, ${callers} at once`, callers, add)
  })

export const values: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    const { gatewayUrl, token } = stage.cluster
    for (const [size, bytes, callers] of [
      ['100 B', 100, 64],
      ['10 KB', 10_000, 64],
      ['1 MB', 1_000_000, 4],
    ] as const) {
      const blob = 'x'.repeat(bytes)
      const id = (): string => `v${randomBelow(20 * options.scale)}`
      await stage.rate(`client, writes of ${size}`, callers, () => stage.client.actor('Counter', id()).store(blob))
      const body = JSON.stringify([blob])
      const post = (caller: HttpCaller): Promise<void> =>
        mustPost(caller, `/apps/bench/actors/Counter/${id()}/store`, body)
      options.report(
        `gateway, writes of ${size}`,
        (await overHttp(gatewayUrl, token, callers, options.durationMs, post)).perSecond,
        '/s',
      )
    }
  })

export const connections: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    const { gatewayUrl, token } = stage.cluster
    for (const count of [256, 8_000]) {
      const post = (caller: HttpCaller): Promise<void> => mustPost(caller, pathOf(randomBelow(1_000)))
      const { perSecond, p99Ms } = await overHttp(gatewayUrl, token, count, options.durationMs, post)
      const resident = `resident ${(stage.residentBytes() / 2 ** 20).toFixed(0)} MiB`
      options.report(`gateway, ${count} connections`, perSecond, `/s (p99 ${p99Ms.toFixed(0)} ms, ${resident})`)
    }
  })
