import { messageOf, RipstopError } from '@ripstop/core'
import type { Listener, ListenerFactory } from '@ripstop/sdk'
import type { ReplicaHost } from '../services/replica-host.js'
import { HookFailure, type Hooks } from './hooks.js'

/** The listeners of one service object. Each opening builds new ones from the factories. */
export class Listeners {
  /** By name, for those that are open. */
  addresses: Record<string, string> = {}
  private factories?: ListenerFactory[]
  private built: { name: string; listener: Listener }[] = []

  constructor(
    private readonly host: ReplicaHost,
    private readonly hooks: Hooks,
    private readonly describe: (() => unknown) | undefined,
  ) {}

  async open(which: 'all' | 'onSecondary'): Promise<void> {
    const { describe } = this
    if (!describe) return
    this.factories ??= await this.hooks.run('listeners', async () => checkFactories(await describe()))
    for (const factory of this.factories ?? []) {
      if (which === 'onSecondary' && !factory.listenOnSecondary) continue
      const { name } = factory
      const address = await this.hooks.run(`listener ${name} open`, () => {
        const listener = checkListener(name, factory.create())
        this.built.push({ name, listener })
        return listener.open()
      })
      this.addresses = { ...this.addresses, [name]: this.host.redact(String(address)) }
    }
  }

  /** If one fails to close, all are aborted, and the change of role goes on. */
  async close(): Promise<void> {
    this.addresses = {}
    try {
      for (const { name, listener } of this.built)
        await this.hooks.run(`listener ${name} close`, () => listener.close())
      this.built = []
    } catch (failure) {
      if (failure instanceof HookFailure && failure.kind === 'abandoned') throw failure
      this.abort()
    }
  }

  abort(): void {
    this.addresses = {}
    for (const { name, listener } of this.built.splice(0)) {
      try {
        listener.abort?.()
      } catch (error) {
        this.host.log('error', `The abort of listener ${name} threw: ${messageOf(error)}`)
      }
    }
  }
}

function checkListener(name: string, listener: Partial<Listener> | undefined): Listener {
  if (typeof listener?.open === 'function' && typeof listener.close === 'function') return listener as Listener
  throw new RipstopError('invalidApp', `The create of listener "${name}" must return { open, close }`)
}

function checkFactories(value: unknown): ListenerFactory[] {
  const isFactory = (item: Partial<ListenerFactory> | null): boolean =>
    typeof item?.name === 'string' && typeof item.create === 'function'
  if (!Array.isArray(value) || !value.every(isFactory)) {
    throw new RipstopError('invalidApp', 'listeners must return a list of { name, listenOnSecondary?, create }')
  }
  const factories = value as ListenerFactory[]
  const repeated = factories.find(({ name }, index) => factories.findIndex((other) => other.name === name) !== index)
  if (repeated) throw new RipstopError('invalidApp', `Two listeners are called "${repeated.name}"`)
  return factories
}
