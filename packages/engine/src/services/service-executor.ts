import { encodeError } from '@ripstop/core'
import type { CallOutcome } from '../routing/front.js'
import { decodeArguments } from '../routing/identity.js'
import { NO_WRITES } from '../state/writer.js'
import { refusal, returned, thrown, type Invocation } from './invocation.js'
import type { Executor, Primary } from './primary.js'
import { Replay } from './replay.js'
import type { Code, ReplicaHost } from './replica-host.js'
import type { Owner } from './scope.js'
import { ServiceScope } from './service-scope.js'

export type Handler = (ctx: unknown, ...args: unknown[]) => unknown

/** Finds an invocation's method and arguments, or the reason why it cannot start. */
export function prepareMethod(
  host: ReplicaHost,
  code: Code,
  { name, args }: Invocation,
): { method: Handler; args: unknown[] } | CallOutcome {
  const methods = code.definition.methods as Record<string, Handler>
  if (!Object.hasOwn(methods, name)) {
    const message = `Version ${code.appInfo.version} of ${host.service} has no method "${name}"`
    return host.map.apps.get(host.app)?.upgrade
      ? refusal('unavailable', `${message}, and an upgrade is under way`, 1_000)
      : refusal('notFound', message)
  }
  try {
    return { method: methods[name] as Handler, args: decodeArguments(args) }
  } catch (error) {
    return { isOk: false, isThrown: false, error: encodeError(error) }
  }
}

/** Runs a service's methods, as many at once as arrive. */
export class ServiceExecutor implements Executor {
  readonly code: Code

  constructor(
    private readonly owner: Owner,
    private readonly primary: Primary,
  ) {
    this.code = owner.code
  }

  describe(invocation: Invocation): string {
    return `${this.owner.host.service}.${invocation.name}`
  }

  execute(invocation: Invocation): void {
    const { owner, primary, code } = this
    if (!primary.mayStart(invocation, owner.host.clock.now())) return
    const prepared = prepareMethod(owner.host, code, invocation)
    if ('isOk' in prepared) return primary.conclude(invocation, prepared, undefined, NO_WRITES)
    const scope = new ServiceScope(owner, invocation.name, primary, invocation)
    scope.replay = new Replay(
      primary,
      scope,
      invocation,
      invocation.mayHaveRun ? primary.receipts.stepsOf(invocation.id) : undefined,
    )
    const obstacle = scope.replay.obstacle()
    if (obstacle) return primary.conclude(invocation, obstacle, undefined, NO_WRITES)
    invocation.scope = scope
    void this.run(invocation, scope, prepared.method, prepared.args)
  }

  private async run(invocation: Invocation, scope: ServiceScope, method: Handler, args: unknown[]): Promise<void> {
    let outcome: CallOutcome
    try {
      this.code.enter()
      const result = await method.call(this.code.definition.methods, scope.context(), ...args)
      outcome = returned(invocation.kind === 'call' ? result : undefined, scope.host.settings)
    } catch (error) {
      outcome = thrown(error)
    }
    scope.end()
    this.primary.conclude(invocation, outcome, undefined, NO_WRITES)
  }
}
