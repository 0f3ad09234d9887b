import type { ActorId, Key } from '@ripstop/core'

// A handler's own parameter types must fit, and only `any` is assignable to all of them.
// oxlint-disable-next-line typescript/no-explicit-any
export type Methods<Context> = Record<string, (ctx: Context, ...args: any[]) => unknown>

/** What a proxy needs to know of a definition. */
export interface Callable<Kind extends string = string, M = unknown, Name extends string = string> {
  readonly kind: Kind
  readonly name: Name
  readonly methods: M
}

export type Proxy<M> = {
  readonly [Name in keyof M]: M[Name] extends (ctx: never, ...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never
}

export type Sender<M> = {
  readonly [Name in keyof M]: M[Name] extends (ctx: never, ...args: infer Args) => unknown
    ? (...args: Args) => void
    : never
}

export interface Send {
  <M>(target: Callable<'actor', M>, id: ActorId): Sender<M>
  <M>(target: Callable<'stateful', M>, key?: Key): Sender<M>
}

export interface Proxies {
  actor<M>(definition: Callable<'actor', M>, id: ActorId): Proxy<M>
  service<M>(definition: Callable<'stateful' | 'stateless', M>, key?: Key): Proxy<M>
  /** One proxy for each partition, in order. */
  partitions<M>(definition: Callable<'stateful', M>): Proxy<M>[]
}
