import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import type { CDPSession, Page } from '@playwright/test'
import type { MetricsFrame } from '@ripstop/core'
import type { TestCluster } from '../../process/harness.js'

const NO_TAB = 'about:blank'
/** Loading a page is paid for once, so it is left out. */
const SETTLE_MS = 1_500
/** The slowest thing that a page repeats comes once in this time. */
const WINDOW_MS = 4_000
const CLOCK_TICKS_PER_SECOND = 100

interface Usage {
  at: number
  /** CPU seconds so far, by thread of the cluster's process. */
  threads: Map<number, number>
  browserSeconds: number
  socketBytes: number
}

/** Rates are per second, and CPU is in cores. */
type Cost = Record<'calls' | 'engineUsPerCall' | 'controlCpu' | 'browserCpu' | 'socketBytes', number>

/** Only Linux tells the CPU time of each thread. */
function threadSeconds(pid: number): Map<number, number> {
  return new Map(
    readdirSync(`/proc/${pid}/task`).map((thread) => {
      const fields = readFileSync(`/proc/${pid}/task/${thread}/stat`, 'utf8').split(') ')[1]!.split(' ')
      return [Number(thread), (Number(fields[11]) + Number(fields[12])) / CLOCK_TICKS_PER_SECOND]
    }),
  )
}

async function browserSeconds(session: CDPSession): Promise<number> {
  const { processInfo } = await session.send('SystemInfo.getProcessInfo')
  return processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0)
}

async function costBetween(cluster: TestCluster, before: Usage, after: Usage): Promise<Cost> {
  const seconds = (after.at - before.at) / 1_000
  const cpuOf = (thread: number): number => (after.threads.get(thread)! - (before.threads.get(thread) ?? 0)) / seconds
  const frames = await cluster.query<MetricsFrame[]>('metrics', { from: before.at + 1_000, to: after.at })
  const calls =
    frames.flatMap(({ services }) => services).reduce((sum, sample) => sum + sample.calls, 0) /
    frames.reduce((sum, { durationMs }) => sum + durationMs / 1_000, 0)
  // Under full load, the engine's is the busiest thread.
  const engineCpu = Math.max(...[...after.threads.keys()].map(cpuOf))
  return {
    calls,
    engineUsPerCall: (engineCpu / calls) * 1e6,
    controlCpu: cpuOf(cluster.pid),
    browserCpu: (after.browserSeconds - before.browserSeconds) / seconds,
    socketBytes: (after.socketBytes - before.socketBytes) / seconds,
  }
}

function report(costs: Map<string, Cost[]>): void {
  const mean = (address: string, name: keyof Cost): number =>
    costs.get(address)!.reduce((sum, cost) => sum + cost[name], 0) / costs.get(address)!.length
  const percent = (share: number): string => `${(share * 100).toFixed(1)}%`
  const rows = [...costs].map(([address, rounds]) => [
    address === NO_TAB ? 'no tab' : address,
    {
      'calls/s': Math.round(mean(address, 'calls')),
      change: percent(mean(address, 'calls') / mean(NO_TAB, 'calls') - 1),
      'by round': rounds.map(({ calls }) => (calls / 1_000).toFixed(1)).join(' '),
      'engine us/call': Number(mean(address, 'engineUsPerCall').toFixed(1)),
      'control CPU': percent(mean(address, 'controlCpu')),
      'browser CPU': percent(mean(address, 'browserCpu')),
      'socket KB/s': Math.round(mean(address, 'socketBytes') / 1_000),
    },
  ])
  console.table(Object.fromEntries(rows))
}

/** What a tab costs a cluster under full load. Each round has no tab and each address, forwards or backwards in turn. */
export async function measureCost(
  page: Page,
  cluster: TestCluster,
  addresses: string[],
  rounds: number,
): Promise<void> {
  const session = await page.context().browser()!.newBrowserCDPSession()
  let socketBytes = 0
  page.on('websocket', (socket) => socket.on('framereceived', ({ payload }) => (socketBytes += payload.length)))
  const usage = async (): Promise<Usage> => ({
    browserSeconds: await browserSeconds(session),
    at: Date.now(),
    threads: threadSeconds(cluster.pid),
    socketBytes,
  })
  const costs = new Map([NO_TAB, ...addresses].map((address): [string, Cost[]] => [address, []]))
  for (let round = 0; round < rounds; round++) {
    for (const [address, measured] of round % 2 === 0 ? costs : [...costs].reverse()) {
      await page.goto(new URL(address, cluster.url).href)
      if (address !== NO_TAB) await page.getByRole('main').waitFor()
      await delay(SETTLE_MS)
      const before = await usage()
      await delay(WINDOW_MS)
      measured.push(await costBetween(cluster, before, await usage()))
    }
  }
  report(costs)
}
