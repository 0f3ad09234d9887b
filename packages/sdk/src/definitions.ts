import type { Amounts, HealthPolicy, ParameterValue, Placement, ReplicaCounts, Role } from '@ripstop/core'
import type { PolicyOptions } from '@ripstop/resilience'
import type { ActorContext, Context, StatefulContext } from './context.js'
import type { Callable, Methods } from './proxies.js'
import { checkActor, checkApp, checkStatefulService, checkStatelessService } from './validation.js'

export interface Listener {
  /** Resolves to the address that is published under the listener's name. */
  open(): string | Promise<string>
  close(): unknown
  abort?(): void
}

export interface ListenerFactory {
  name: string
  listenOnSecondary?: boolean
  create(): Listener
}

interface ServiceOptions<Name, Ctx, M> {
  name: Name
  placement?: Placement
  /** What each replica or instance takes of a node's capacities. */
  load?: Amounts
  /** How long a stop waits for a hook before it abandons it. 30 s by default. */
  stopTimeoutMs?: number
  methods?: M
  listeners?(ctx: Ctx): ListenerFactory[] | Promise<ListenerFactory[]>
  run?(ctx: Ctx): unknown
  onOpen?(ctx: Ctx): unknown
  onClose?(ctx: Ctx): unknown
  onAbort?(ctx: Ctx): unknown
}

export interface StatelessServiceOptions<
  Name extends string = string,
  Locals = unknown,
  M = Methods<Context<Locals>>,
> extends ServiceOptions<Name, Context<Locals>, M> {
  /** One on each node by default, which -1 also means. */
  instances?: number
  create?(ctx: Context): Locals | Promise<Locals>
}

export type Partitioning =
  | { scheme: 'singleton' }
  | { scheme: 'hash'; count: number }
  | { scheme: 'named'; names: readonly string[] }
  | { scheme: 'uniformInt64'; count: number; low?: number | bigint; high?: number | bigint }

export interface StatefulServiceOptions<
  Name extends string = string,
  Locals = unknown,
  M = Methods<StatefulContext<Locals>>,
> extends ServiceOptions<Name, StatefulContext<Locals>, M> {
  partitions?: Partitioning
  replicas?: Partial<ReplicaCounts>
  persisted?: boolean
  create?(ctx: StatefulContext): Locals | Promise<Locals>
  onChangeRole?(ctx: StatefulContext<Locals>, role: Role): unknown
  /** Runs before the partition serves again after acknowledged writes may have been lost. It may repair state. */
  onDataLoss?(ctx: StatefulContext<Locals>): unknown
}

export interface ActorOptions<
  Name extends string = string,
  State = Record<string, unknown>,
  Locals = unknown,
  M = Methods<ActorContext<State, Locals>>,
> {
  name: Name
  /** Keys, types and defaults. */
  state?: State
  partitions?: number
  replicas?: Partial<ReplicaCounts>
  placement?: Placement
  /** What each replica takes of a node's capacities. */
  load?: Amounts
  persistence?: 'persisted' | 'volatile' | 'none'
  reentrancy?: 'callChain' | 'disallowed'
  idleTimeoutMs?: number
  scanIntervalMs?: number
  methods?: M
  create?(ctx: ActorContext<State>): Locals | Promise<Locals>
  onActivate?(ctx: ActorContext<State, Locals>): unknown
  onDeactivate?(ctx: ActorContext<State, Locals>): unknown
  onReminder?(ctx: ActorContext<State, Locals>, reminder: { name: string; payload: unknown }): unknown
}

export interface StatelessService<Name extends string = string, M = unknown> extends Callable<'stateless', M, Name> {
  readonly options: StatelessServiceOptions
}
export interface StatefulService<Name extends string = string, M = unknown> extends Callable<'stateful', M, Name> {
  readonly options: StatefulServiceOptions
}
export interface Actor<Name extends string = string, M = unknown> extends Callable<'actor', M, Name> {
  readonly options: ActorOptions
}
export type Service = StatelessService | StatefulService

export interface AppOptions<Actors = readonly Actor[], Services = readonly Service[]> {
  name: string
  version: string
  actors?: Actors
  services?: Services
  /** Names and defaults. A deploy may override them. */
  parameters?: Record<string, ParameterValue>
  policies?: Record<string, PolicyOptions>
  healthPolicy?: HealthPolicy
}

export interface App<Actors = readonly Actor[], Services = readonly Service[]> extends Required<
  AppOptions<Actors, Services>
> {
  readonly kind: 'app'
}

export function defineStatelessService<
  const Name extends string,
  Locals = undefined,
  M extends Methods<Context<Locals>> = Methods<Context<Locals>>,
>(options: StatelessServiceOptions<Name, Locals, M>): StatelessService<Name, M> {
  checkStatelessService(options)
  return {
    kind: 'stateless',
    name: options.name,
    methods: options.methods ?? ({} as M),
    options: options as StatelessServiceOptions,
  }
}

export function defineStatefulService<
  const Name extends string,
  Locals = undefined,
  M extends Methods<StatefulContext<Locals>> = Methods<StatefulContext<Locals>>,
>(options: StatefulServiceOptions<Name, Locals, M>): StatefulService<Name, M> {
  checkStatefulService(options)
  return {
    kind: 'stateful',
    name: options.name,
    methods: options.methods ?? ({} as M),
    options: options as StatefulServiceOptions,
  }
}

export function defineActor<
  const Name extends string,
  State extends object = Record<string, unknown>,
  Locals = undefined,
  M extends Methods<ActorContext<State, Locals>> = Methods<ActorContext<State, Locals>>,
>(options: ActorOptions<Name, State, Locals, M>): Actor<Name, M> {
  checkActor(options)
  return {
    kind: 'actor',
    name: options.name,
    methods: options.methods ?? ({} as M),
    options: options as unknown as ActorOptions,
  }
}

export function defineApp<const Actors extends readonly Actor[] = [], const Services extends readonly Service[] = []>(
  options: AppOptions<Actors, Services>,
): App<Actors, Services> {
  checkApp(options)
  const { name, version, actors = [], services = [], parameters = {}, policies = {}, healthPolicy = {} } = options
  return {
    kind: 'app',
    name,
    version,
    actors: actors as Actors,
    services: services as Services,
    parameters,
    policies,
    healthPolicy,
  }
}
