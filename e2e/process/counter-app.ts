import { randomUUID } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import type { TestCluster } from './harness.js'

interface Variation {
  /** At the top level. */
  top?: string
  /** Options and hooks of the service `Tally`. */
  hooks?: string
  /** At the start of both `add` methods. */
  onAdd?: string
}

/** The app `counts`: an actor and a service that both count. A variation breaks it in some way. */
export function counterApp(version: string, { top = '', hooks = '', onAdd = '' }: Variation = {}): string {
  return `import { defineActor, defineApp, defineStatefulService } from 'ripstop'
${top}
const Counter = defineActor({
  name: 'Counter',
  partitions: 3,
  state: { count: 0 },
  methods: {
    add(ctx, by: number) {
      ${onAdd}
      return ctx.state.update('count', (count) => count + by)
    },
    get: (ctx) => ctx.state.get('count'),
    version: (ctx) => ctx.app.version,
  },
})
const Tally = defineStatefulService({
  name: 'Tally',
  ${hooks}
  methods: {
    async add(ctx, by: number, key: string) {
      ${onAdd}
      const counts = await ctx.state.dictionary<string, number>('counts')
      return ctx.state.transact(async (tx) => {
        const count = ((await counts.get(tx, key, { lock: 'update' })) ?? 0) + by
        await counts.set(tx, key, count)
        return count
      })
    },
  },
})
export default defineApp({ name: 'counts', version: '${version}', actors: [Counter], services: [Tally] })
`
}

interface LoadOptions {
  connections: number
  /** Repeats a call of unknown fate under its idempotency key until it is answered. Otherwise it counts as failed. */
  isRetrying?: boolean
  /** Between one connection's calls. */
  pauseMs?: number
}

const COUNTERS = 12

/** Increments the app's counters from many connections, and remembers every reply. */
export class Load {
  /** Calls that got an error. */
  readonly failures: string[] = []
  acknowledged = 0
  private readonly replies: number[][] = Array.from({ length: COUNTERS }, () => [])
  private readonly loops: Promise<void>[]
  private isStopping = false

  constructor(
    private readonly cluster: Pick<TestCluster, 'post'>,
    private readonly options: LoadOptions,
  ) {
    this.loops = Array.from({ length: options.connections }, (_, first) => this.loop(first))
  }

  /**
   * Stops, and lists the counters that lost or doubled an increment. A sound counter has replied 1, 2, 3 and so on,
   * each once, and holds the last of them.
   */
  async finish(): Promise<string[]> {
    this.isStopping = true
    await Promise.all(this.loops)
    const problems = []
    for (const [counter, replies] of this.replies.entries()) {
      const stored = await this.add(counter, 0)
      const wrong = replies.sort((a, b) => a - b).findIndex((reply, index) => reply !== index + 1)
      if (wrong >= 0) problems.push(`counter ${counter} replied ${replies[wrong]} in place of ${wrong + 1}`)
      if (stored !== replies.length) problems.push(`counter ${counter} holds ${stored}, not ${replies.length}`)
    }
    return problems
  }

  /** No read that begins now may give less. */
  floorOf(counter: number): number {
    return this.replies[counter]!.slice(-50).reduce((highest, reply) => Math.max(highest, reply), 0)
  }

  /** For a test that ends early, when the cluster may never answer again. */
  abandon(): void {
    this.isStopping = true
    this.options.isRetrying = false
  }

  private async loop(first: number): Promise<void> {
    for (let turn = first; !this.isStopping; turn++) {
      const reply = await this.add(turn % COUNTERS, 1)
      if (reply !== undefined) {
        this.replies[turn % COUNTERS]!.push(reply)
        this.acknowledged++
      }
      if (this.options.pauseMs) await delay(this.options.pauseMs)
    }
  }

  private async add(counter: number, by: number): Promise<number | undefined> {
    const path = counter % 3 ? `counts/actors/Counter/c${counter}/add` : 'counts/services/Tally/add'
    const headers = this.options.isRetrying ? { 'idempotency-key': randomUUID() } : {}
    for (;;) {
      const { status, body } = await this.cluster
        .post(path, [by, `c${counter}`], headers)
        .catch((error: Error) => ({ status: 0, body: String(error.cause) }))
      if (status === 200) return body as number
      if (status === 422 || !this.options.isRetrying)
        return void this.failures.push(`${status} ${JSON.stringify(body)}`)
      await delay(50)
    }
  }
}
