import { setTimeout as delay } from 'node:timers/promises'
import { connect } from '@ripstop/client'
import { hasCode } from '@ripstop/core'
import type benchApp from '../apps/bench-app.js'
import { randomBelow } from '../tools/keys.js'
import { Stage, type Scenario } from '../tools/stage.js'

/** One client holds back what passes its own limit, so it takes several to pass the gateway's. */
const CLIENTS = 16
const SLICE_MS = 5

/** Callers that neither wait nor retry offer twice the peak rate of a call that is dear enough to be outpaced. */
export const overload: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    const { gatewayUrl: url, token } = stage.cluster
    const retry = { strategy: 'immediate', maxAttempts: 1 } as const
    const clients = Array.from({ length: CLIENTS }, () => connect<typeof benchApp>({ url, token, app: 'bench', retry }))
    const call = (): Promise<number> =>
      clients[randomBelow(CLIENTS)]!.actor('Relay', `r${randomBelow(10_000)}`).call(`c${randomBelow(10_000)}`)
    try {
      const peak = (await stage.rate('peak, an actor calling another', 2_048, call)).perSecond
      const counts = { offered: 0, served: 0, shed: 0, failed: 0 }
      const onServed = (): number => counts.served++
      const onFailed = (error: unknown): number => counts[hasCode(error, 'overloaded') ? 'shed' : 'failed']++
      const startedAt = performance.now()
      const elapsedSeconds = (): number => (performance.now() - startedAt) / 1_000
      for (let round = 1; round <= 3; round++) {
        const [before, from] = [{ ...counts }, elapsedSeconds()]
        for (; elapsedSeconds() < (round * 2 * options.durationMs) / 1_000; await delay(SLICE_MS)) {
          for (const due = 2 * peak * elapsedSeconds(); counts.offered < due; counts.offered++)
            call().then(onServed, onFailed)
        }
        const rateOf = (count: keyof typeof counts): number =>
          (counts[count] - before[count]) / (elapsedSeconds() - from)
        const resident = `resident ${(stage.residentBytes() / 2 ** 20).toFixed(0)} MiB`
        const rest = `${rateOf('shed').toFixed(0)}/s shed, ${rateOf('failed').toFixed(0)}/s failed, ${resident}`
        options.report(
          `served at twice the peak, period ${round}`,
          (100 * rateOf('served')) / peak,
          `% of peak (${rest})`,
        )
      }
    } finally {
      for (const client of clients) client.close()
    }
  })
