import { encodeError, encodeValue, RipstopError, toPlainJson, type Key, type LogLine } from '@ripstop/core'
import type { Callable, Context, HealthReportInput, Logger, PolicyHandle } from '@ripstop/sdk'
import { refuseUnknown } from '../membership/cluster-map.js'
import { findTarget } from '../routing/directory.js'
import { checkDuration, type Scope } from './scope.js'

const MAX_HEALTH_TEXT = 2_000

/** What user code gets as `ctx`. Every member is made on demand, and works when destructured. */
export class BaseContext implements Context<unknown> {
  readonly #scope: Scope

  constructor(scope: Scope) {
    this.#scope = scope
  }

  get app(): Context['app'] {
    return this.#scope.owner.code.appInfo
  }

  get node(): string {
    return this.#scope.host.node
  }

  get partition(): Context['partition'] {
    return this.#scope.host.partition
  }

  get locals(): unknown {
    return this.#scope.locals
  }

  get signal(): AbortSignal {
    return this.#scope.signal
  }

  get requestId(): string {
    return this.#scope.invocation?.id ?? ''
  }

  get log(): Logger {
    const { host } = this.#scope
    const at = (level: LogLine['level']) => (message: string, data?: unknown) =>
      host.log(
        level,
        typeof message === 'string' ? message : describeData(message),
        data === undefined ? undefined : describeData(data),
      )
    return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') }
  }

  get health(): Context['health'] {
    return { report: (report) => reportHealth(this.#scope, report) }
  }

  get sleep(): Context['sleep'] {
    return (durationMs) => this.#scope.sleep(durationMs)
  }

  get now(): Context['now'] {
    return () => this.#scope.host.clock.now()
  }

  get secret(): Context['secret'] {
    const { secrets } = this.#scope.owner.code.release
    return (name) =>
      Object.hasOwn(secrets, name)
        ? (secrets[name] as string)
        : refuseUnknown('secret (give it with `ripstop deploy --secret NAME`)', name, Object.keys(secrets))
  }

  get policy(): (name: string) => PolicyHandle {
    const scope = this.#scope
    return (name) => {
      const handle = scope.host.policies.handle(name, scope.owner.code.app.policies, scope)
      return {
        execute: (work, options) => scope.tracked(handle.execute(work, options)),
        fetch: (input, init) => scope.tracked(handle.fetch(input, init)),
      }
    }
  }

  get actor(): Context['actor'] {
    return this.service as unknown as Context['actor']
  }

  get service(): Context['service'] {
    return ((definition: Callable, key?: Key) => this.#scope.proxy(definition, key)) as Context['service']
  }

  get partitions(): Context['partitions'] {
    const scope = this.#scope
    return ((definition: Callable) => {
      const { partitionIds } = findTarget(scope.host.map, scope.host.app, 'service', definition.name)
      return partitionIds.map((_id, index) => scope.proxy(definition, undefined, index))
    }) as Context['partitions']
  }
}

/** Logging never throws, whatever it is given. */
function describeData(data: unknown): string {
  if (data instanceof Error) return JSON.stringify(encodeError(data))
  try {
    return toPlainJson(encodeValue(data))
  } catch {
    try {
      return (
        JSON.stringify(data, (_key, value: unknown) =>
          value instanceof Error ? encodeError(value) : typeof value === 'bigint' ? String(value) : value,
        ) ?? 'null'
      )
    } catch {
      return '"(cannot be shown)"'
    }
  }
}

function reportHealth({ host, owner }: Scope, report: HealthReportInput): void {
  const { property, state, description = '', ttlMs, removeWhenExpired, sequenceNumber } = report
  if (typeof property !== 'string' || property === '' || typeof description !== 'string') {
    throw new RipstopError('invalidArgument', 'A health report needs a property, and its description must be text')
  }
  if (!['ok', 'warning', 'error'].includes(state))
    throw new RipstopError('invalidArgument', `A health state is ok, warning or error, not ${state}`)
  if (ttlMs !== undefined) checkDuration(ttlMs, 'ttlMs')
  if (owner.isDiscarded) return
  if (sequenceNumber !== undefined) {
    if (sequenceNumber <= (owner.healthSequence.get(property) ?? -Infinity)) return
    owner.healthSequence.set(property, sequenceNumber)
  }
  const text = host.redact(description).slice(0, MAX_HEALTH_TEXT)
  host.health.set(
    {
      source: 'app',
      property: host.redact(property).slice(0, MAX_HEALTH_TEXT),
      state,
      description: text,
      removeWhenExpired,
    },
    ttlMs,
  )
}
