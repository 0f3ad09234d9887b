import {
  decodeError,
  decodeValue,
  encodeValue,
  partitionCount,
  RipstopError,
  type ActorId,
  type AppManifest,
  type Key,
  type ServiceManifest,
} from '@ripstop/core'
import type { CallOutcome, CallRequest } from '@ripstop/engine/contracts'
import type { Callable, Proxy } from '@ripstop/sdk'
import type { World } from '../world/world.js'
import type { Faults } from './faults.js'

export interface CallOptions extends Pick<CallRequest, 'idempotencyKey' | 'timeoutMs' | 'caller' | 'traceparent'> {
  /** Needed only when several apps have a type of this name. */
  app?: string
}

/** The methods of a type that was given by its name. */
export type UntypedMethods = Record<string, (ctx: never, ...args: unknown[]) => unknown>

type Target<Kind extends string, M> = Callable<Kind, M> | string
type Address = Omit<CallRequest, 'method' | 'args'>

const replyLost = (): Error => new RipstopError('outcomeUnknown', "The engine's process ended before it replied")

/** Calls into the cluster through its gateway, as a client would. */
export class Callers {
  /** By the name under which each app was deployed. */
  protected readonly manifests = new Map<string, AppManifest[]>()

  constructor(
    readonly world: World,
    readonly faults: Faults,
  ) {}

  actor<M = UntypedMethods>(type: Target<'actor', M>, id: ActorId, options: CallOptions = {}): Proxy<M> {
    return this.proxy({ ...options, ...this.find(type, options).address, kind: 'actor', key: id })
  }

  service<M = UntypedMethods>(
    type: Target<'stateful' | 'stateless', M>,
    key?: Key,
    options: CallOptions = {},
  ): Proxy<M> {
    return this.proxy({ ...options, ...this.find(type, options).address, kind: 'service', key })
  }

  /** One proxy for each partition, in order. */
  partitions<M = UntypedMethods>(type: Target<'stateful', M>, options: CallOptions = {}): Proxy<M>[] {
    const { address, service } = this.find(type, options)
    if (!service) throw new RipstopError('notFound', `${address.app} has no service ${address.target}`)
    return Array.from({ length: partitionCount(service.partitions) }, (_, partitionIndex) =>
      this.proxy<M>({ ...options, ...address, kind: 'service', partitionIndex }),
    )
  }

  /** Collects the actor's events from now on, in the array that it gives. */
  async eventsOf(
    type: Target<'actor', unknown>,
    id: ActorId,
    options: CallOptions = {},
  ): Promise<{ event: string; payload: unknown }[]> {
    const { app, target } = this.find(type, options).address
    const events: { event: string; payload: unknown }[] = []
    await this.faults.process.ask('gateway', ({ front }) =>
      front.subscribe(app, target, id, ({ event, payload }) => events.push({ event, payload: decodeValue(payload) })),
    )
    return events
  }

  private proxy<M>(address: Address): Proxy<M> {
    return new globalThis.Proxy({} as Proxy<M>, {
      get: (_, method) =>
        typeof method === 'string' && method !== 'then'
          ? (...args: unknown[]): Promise<unknown> => this.call(address, method, args)
          : undefined,
    })
  }

  private async call(address: Address, method: string, args: unknown[]): Promise<unknown> {
    const request = { ...address, method, args: encodeValue(args, 'arguments') }
    const outcome = await this.faults.process.ask(
      'gateway',
      ({ front }) => {
        if (!front.isReady()) throw new RipstopError('unavailable', 'The cluster is not ready yet')
        return new Promise<CallOutcome>((done) => front.call(request, done))
      },
      replyLost,
    )
    this.world.scheduler.trace.mixText(outcome.isOk ? outcome.value : String(outcome.error.code))
    if (!outcome.isOk) throw decodeError(outcome.error)
    return decodeValue(outcome.value)
  }

  private find(
    type: Target<string, unknown>,
    options: CallOptions,
  ): { address: { app: string; target: string }; service: ServiceManifest | undefined } {
    const target = typeof type === 'string' ? type : type.name
    const serviceIn = (app: string): ServiceManifest | undefined =>
      this.manifests
        .get(app)
        ?.flatMap(({ services }) => services)
        .find(({ name }) => name === target)
    const apps = options.app === undefined ? [...this.manifests.keys()].filter(serviceIn) : [options.app]
    const [app] = apps
    if (app === undefined) throw new RipstopError('notFound', `No deployed app has an actor or service named ${target}`)
    if (apps.length > 1) {
      throw new RipstopError('invalidArgument', `${apps.join(' and ')} each have a ${target}: pass { app } to pick one`)
    }
    return { address: { app, target }, service: serviceIn(app) }
  }
}
