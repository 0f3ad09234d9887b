import { makeTempFolder, removeFolder } from '../../../../e2e/process/harness.js'
import { counterPath, loadOverHttp, withBareServer, type HttpServer } from '../tools/http-load.js'
import { randomBelow } from '../tools/keys.js'
import { percentile, type LoopResult } from '../tools/loops.js'
import { Stage, WARM_UP_MS as warmUpMs, type Scenario } from '../tools/stage.js'

const ROUNDS = 3

async function withThreeFileServer(work: (server: HttpServer) => Promise<void>): Promise<void> {
  const folder = makeTempFolder()
  await withBareServer('bare-server', [folder], work).finally(() => removeFolder(folder))
}

/** A durable increment through the gateway, beside a bare server that syncs three files. */
export const calls: Scenario = (options) =>
  Stage.use(options, ({ gateway }) =>
    withThreeFileServer(async (bare) => {
      const { scale, durationMs, report } = options
      const actors = 1_000 * scale
      let fresh = actors
      const shapes: [name: string, connections: number, nextId: () => number][] = [
        [`${actors} actors`, 64, () => randomBelow(actors)],
        ['one actor', 64, () => 0],
        ['a new actor each time', 64, () => fresh++],
        ['one caller', 1, () => 0],
      ]
      for (const [name, connections, nextId] of shapes) {
        for (const [server, target] of Object.entries({ gateway, 'bare server': bare })) {
          const nextPath = (): string => counterPath(`a${nextId()}`)
          const { perSecond, p50Ms } = await loadOverHttp(target, connections, durationMs, nextPath, { warmUpMs })
          report(`${server}, ${name}`, perSecond, `/s (p50 ${p50Ms.toFixed(2)} ms)`)
        }
      }
    }),
  )

/** The same through the typed client, whose best is set against the bare server's in alternating rounds. */
export const client: Scenario = (options) =>
  Stage.use(options, (stage) =>
    withThreeFileServer(async (bare) => {
      const { scale, durationMs, report } = options
      const actors = 1_000 * scale
      const nextId = (): string => `a${randomBelow(actors)}`
      const rate = (callers: number): Promise<LoopResult> =>
        stage.rate(`client, ${actors} actors, ${callers} at once`, callers, () =>
          stage.client.actor('Counter', nextId()).add(1),
        )
      for (const callers of [1, 64]) await rate(callers)
      const ratios: number[] = []
      for (let round = 0; round < ROUNDS; round++) {
        const ours = await rate(1_024)
        const theirs = await loadOverHttp(bare, 64, durationMs, () => counterPath(nextId()), { warmUpMs })
        report(`bare server, ${actors} actors`, theirs.perSecond, '/s')
        ratios.push(ours.perSecond / theirs.perSecond)
      }
      report(`the client against the bare server, median of ${ROUNDS}`, percentile(ratios, 0.5), 'times')
    }),
  )

export const values: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    for (const [size, bytes, callers] of [
      ['100 B', 100, 64],
      ['10 KB', 10_000, 64],
      ['1 MB', 1_000_000, 4],
    ] as const) {
      const blob = 'x'.repeat(bytes)
      const id = (): string => `v${randomBelow(20 * options.scale)}`
      await stage.rate(`client, writes of ${size}`, callers, () => stage.client.actor('Counter', id()).store(blob))
      const body = JSON.stringify([blob])
      const nextPath = (): string => counterPath(id(), 'store')
      const { perSecond } = await loadOverHttp(stage.gateway, callers, options.durationMs, nextPath, { body, warmUpMs })
      options.report(`gateway, writes of ${size}`, perSecond, '/s')
    }
  })

export const connections: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    for (const count of [256, 8_000]) {
      const nextPath = (): string => counterPath(randomBelow(1_000 * options.scale))
      const { perSecond, p99Ms } = await loadOverHttp(stage.gateway, count, options.durationMs, nextPath, { warmUpMs })
      const resident = `resident ${(stage.residentBytes() / 2 ** 20).toFixed(0)} MiB`
      options.report(`gateway, ${count} connections`, perSecond, `/s (p99 ${p99Ms.toFixed(0)} ms, ${resident})`)
    }
  })
