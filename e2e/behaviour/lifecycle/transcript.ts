import { defineApp, defineStatefulService, defineStatelessService, type App, type Context } from 'ripstop'
import { simulate, type SimulatedCluster, type SimulateOptions } from 'ripstop/testing'

export const PARTITION = 'lab/Probe/0'

/** What a step does besides being recorded, by its name in the transcript. It replaces the step's short pause. */
export type Steps = Record<string, (ctx: Context) => unknown>

export const pause = (durationMs = 10): Promise<void> => new Promise((resolve) => setTimeout(resolve, durationMs))
export const forever = (): Promise<never> => new Promise(() => undefined)

/** A step that misbehaves only the first time, on any node. */
export function once(step: Steps[string]): Steps[string] {
  let hasRun = false
  return (ctx) => {
    if (hasRun) return undefined
    hasRun = true
    return step(ctx)
  }
}

/**
 * A service whose hooks write down when they begin and end. Each takes some time, so one that was not awaited shows.
 * A step that nothing overlaps is one line, such as `onOpen`; any other is `run begins`, and later `run ends`.
 */
export class Transcript {
  /** May be changed while the service runs. */
  steps: Steps = {}
  private readonly lines = new Map<string, string[]>()

  /** What has happened on the node since this was last asked. */
  take(node: string): string[] {
    return this.lines.get(node)?.splice(0) ?? []
  }

  clear(): void {
    this.lines.clear()
  }

  app(kind: 'stateless' | 'stateful', options: object = {}, version = '1'): App {
    const shared = { name: 'Probe', ...this.hooks(), methods: { where: (ctx: Context) => ctx.node } }
    const service =
      kind === 'stateless'
        ? defineStatelessService({ ...shared, instances: 1, ...options })
        : defineStatefulService({
            ...shared,
            onChangeRole: (ctx, role) => this.step(ctx, role),
            onDataLoss: (ctx) => this.step(ctx, 'onDataLoss'),
            ...options,
          })
    return defineApp({ name: 'lab', version, services: [service] })
  }

  private hooks(): object {
    const listener = (ctx: Context, name: string, listenOnSecondary: boolean): object => {
      let count = 0
      const create = (): object => {
        const address = `${name}-${++count}@${ctx.node}`
        return {
          open: () => this.step(ctx, `open ${name}`).then(() => address),
          close: () => this.step(ctx, `close ${name}`),
          abort: () => this.note(ctx, `abort ${name}`),
        }
      }
      return { name, listenOnSecondary, create }
    }
    return {
      create: (ctx: Context) => this.step(ctx, 'create'),
      listeners: (ctx: Context) =>
        this.step(ctx, 'listeners').then(() => [listener(ctx, 'writes', false), listener(ctx, 'reads', true)]),
      onOpen: (ctx: Context) => this.step(ctx, 'onOpen'),
      onClose: (ctx: Context) => this.step(ctx, 'onClose'),
      onAbort: (ctx: Context) => this.note(ctx, 'onAbort'),
      run: (ctx: Context) => {
        const cancelled = new Promise<void>((resolve) =>
          ctx.signal.addEventListener('abort', () => resolve(this.note(ctx, 'cancel run'))),
        )
        return this.step(ctx, 'run', () => cancelled.then(() => pause()))
      },
    }
  }

  private async step(ctx: Context, name: string, usual: () => unknown = pause): Promise<void> {
    const lines = this.linesOf(ctx)
    lines.push(`${name} begins`)
    let hasThrown = true
    try {
      await (this.steps[name] ?? usual)(ctx)
      hasThrown = false
    } finally {
      const isAlone = lines.at(-1) === `${name} begins`
      if (isAlone) lines.pop()
      this.note(ctx, hasThrown ? `${name} throws` : isAlone ? name : `${name} ends`)
    }
  }

  private note(ctx: Context, line: string): void {
    this.linesOf(ctx).push(line)
  }

  private linesOf({ node }: Context): string[] {
    if (!this.lines.has(node)) this.lines.set(node, [])
    return this.lines.get(node) as string[]
  }
}

export interface Scene {
  cluster: SimulatedCluster
  transcript: Transcript
  /** Where the primary, or the only instance, began. */
  first: string
  secondaries: string[]
}

export interface SceneOptions extends SimulateOptions {
  service?: object
  steps?: Steps
}

/** Deploys the recorded service on three nodes. */
export async function withProbe(
  kind: 'stateless' | 'stateful',
  test: (scene: Scene) => unknown,
  { service, steps = {}, ...options }: SceneOptions = {},
): Promise<void> {
  const transcript = new Transcript()
  transcript.steps = steps
  await simulate({ app: transcript.app(kind, service), nodes: 3, ...options }, async (cluster) => {
    const { replicas } = await cluster.partition(PARTITION)
    const first = (replicas.find(({ role }) => role === 'primary') ?? replicas[0])?.node as string
    const secondaries = replicas.map(({ node }) => node).filter((node) => node !== first)
    await test({ cluster, transcript, first, secondaries })
  })
}
