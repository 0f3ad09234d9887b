import { setTimeout as delay } from 'node:timers/promises'
import { connect, type Client } from '@ripstop/client'
import { hasCode } from '@ripstop/core'
import type benchApp from '../apps/bench-app.js'
import { HttpCaller } from '../tools/http-caller.js'
import { counterPath } from '../tools/http-load.js'
import { randomBelow } from '../tools/keys.js'
import { Stage, type BenchOptions, type Scenario } from '../tools/stage.js'

/** One client holds back what passes its own limit, so it takes several to pass the gateway's. */
const CLIENTS = 16
const SLICE_MS = 5
const PERIODS = 5

type Fate = 'served' | 'shed' | 'failed'

const anyId = (): string => `a${randomBelow(1_000)}`

const CLIENT_CALLS: Record<string, (client: Client<typeof benchApp>) => Promise<unknown>> = {
  '0.1 ms of work': (client) => client.actor('Counter', anyId()).addSlowly(0.1),
  'an actor calls another': (client) => client.actor('Relay', anyId()).call(anyId()),
}

/** Callers that neither wait nor retry offer twice the peak rate of a call that is dear enough to be outpaced. */
export const overload: Scenario = async (options) => {
  for (const [what, start] of Object.entries(CLIENT_CALLS)) {
    await Stage.use(options, async (stage) => {
      const settings = { ...stage.gateway, app: 'bench', retry: { strategy: 'immediate', maxAttempts: 1 } } as const
      const clients = Array.from({ length: CLIENTS }, () => connect<typeof benchApp>(settings))
      const call = (): Promise<Fate> =>
        start(clients[randomBelow(CLIENTS)]!).then(
          () => 'served',
          (error: unknown) => (hasCode(error, 'overloaded') ? 'shed' : 'failed'),
        )
      await offerTwicePeak(stage, options, `client, ${what}`, 2_048, call)
      for (const client of clients) client.close()
    })
  }
  await Stage.use(options, async (stage) => {
    const idle: HttpCaller[] = []
    const post = async (): Promise<Fate> => {
      let caller = idle.pop()
      while (caller && !caller.isOpen) caller = idle.pop()
      caller ??= await HttpCaller.open(stage.cluster.gatewayUrl, stage.cluster.token)
      const status = await caller.post(counterPath(anyId(), 'addSlowly'), '[0.5]')
      idle.push(caller)
      return status === 200 ? 'served' : status === 429 ? 'shed' : 'failed'
    }
    await offerTwicePeak(stage, options, 'HTTP, 0.5 ms of work', 64, () => post().catch(() => 'failed'))
    for (const caller of idle) caller.close()
  })
}

async function offerTwicePeak(
  stage: Stage,
  { durationMs, report }: BenchOptions,
  what: string,
  callersAtPeak: number,
  call: () => Promise<Fate>,
): Promise<void> {
  const mustServe = async (): Promise<void> => {
    const fate = await call()
    if (fate !== 'served') throw new Error(`A call was ${fate} while the peak was being measured`)
  }
  const peak = (await stage.rate(`peak: ${what}`, callersAtPeak, mustServe)).perSecond
  const counts = { offered: 0, served: 0, shed: 0, failed: 0 }
  const count = (fate: Fate): number => counts[fate]++
  const startedAt = performance.now()
  const elapsedSeconds = (): number => (performance.now() - startedAt) / 1_000
  for (let period = 1; period <= PERIODS; period++) {
    const [before, from] = [{ ...counts }, elapsedSeconds()]
    for (; elapsedSeconds() < (period * 2 * durationMs) / 1_000; await delay(SLICE_MS)) {
      for (const due = 2 * peak * elapsedSeconds(); counts.offered < due; counts.offered++) void call().then(count)
    }
    const rateOf = (fate: Fate): number => (counts[fate] - before[fate]) / (elapsedSeconds() - from)
    const resident = `resident ${(stage.residentBytes() / 2 ** 20).toFixed(0)} MiB`
    const rest = `${rateOf('shed').toFixed(0)}/s shed, ${rateOf('failed').toFixed(0)}/s failed, ${resident}`
    report(
      `served at twice the peak, after ${elapsedSeconds().toFixed(0)} s`,
      (100 * rateOf('served')) / peak,
      `% (${rest})`,
    )
  }
}
