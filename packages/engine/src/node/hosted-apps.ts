import { RipstopError, type NodePolicyState, type PolicySample } from '@ripstop/core'
import type { App } from '@ripstop/sdk'
import type { Environment } from '../environment.js'
import type { Member } from '../membership/member.js'
import { MANAGER } from '../membership/protocol.js'
import { parametersOf, type Change, type ReleaseRecord } from '../membership/records.js'
import { redactSecrets } from '../membership/secrets.js'
import { AppPolicies } from '../policies/app-policies.js'
import type { Code } from '../services/replica-host.js'

const POLICY_SOURCE = 'System.Policies'
const BLOB_TIMEOUT_MS = 60_000

/** What all the replicas of an app on one node share: its evaluated code, and its policies. */
export class HostedApps {
  private readonly loaded = new Map<number, Promise<App>>()
  private readonly policies = new Map<string, AppPolicies>()

  constructor(
    private readonly environment: Environment,
    private readonly member: Member,
  ) {}

  async codeOf(release: ReleaseRecord, service: string): Promise<Code> {
    const { id, manifest } = release
    let loading = this.loaded.get(id)
    if (!loading) {
      this.loaded.set(id, (loading = this.evaluate(release)))
      loading.catch(() => this.loaded.delete(id))
    }
    const app = await loading
    const definition = [...app.services, ...app.actors].find(({ name }) => name === service)
    if (!definition)
      throw new RipstopError('invalidApp', `The app defined ${service} when it was deployed, but not now`)
    const parameters = Object.freeze(parametersOf(release))
    return {
      release,
      app,
      definition,
      appInfo: Object.freeze({ name: release.app, version: manifest.version, parameters }),
      outcomes: this.member.telemetry.outcomesOf(id, service),
      enter: () => this.environment.apps.enter(id),
    }
  }

  async fetchBlob(name: string): Promise<Uint8Array> {
    return (await this.member.link.ask(MANAGER, 'blob', name, { timeoutMs: BLOB_TIMEOUT_MS })) as Uint8Array
  }

  redact(app: string, text: string): string {
    return redactSecrets(this.member.map, app, text)
  }

  policiesOf(app: string): AppPolicies {
    let policies = this.policies.get(app)
    if (policies) return policies
    const { clock, random, fetch } = this.environment
    const { telemetry, health, link } = this.member
    const redact = (text: string): string => this.redact(app, text)
    policies = new AppPolicies({
      app,
      node: link.address,
      clock,
      random,
      fetch,
      emit: (event) => telemetry.emit({ ...event, message: redact(event.message) }),
      log: (line) => telemetry.log({ ...line, message: redact(line.message), data: line.data && redact(line.data) }),
      reportHealth: (property, state, description) =>
        state === 'ok'
          ? health.clear(POLICY_SOURCE, property, app)
          : health.set({ source: POLICY_SOURCE, app, property, state, description: redact(description) }),
    })
    this.policies.set(app, policies)
    this.configure(app, policies)
    return policies
  }

  policyStates(app: string): NodePolicyState[] {
    const states = this.policies.get(app)?.states() ?? []
    return JSON.parse(JSON.stringify(states), (key, value: unknown) =>
      key === 'error' && typeof value === 'string' ? this.redact(app, value) : value,
    ) as NodePolicyState[]
  }

  takePolicySamples(): PolicySample[] {
    return [...this.policies.values()].flatMap((policies) => policies.takeSamples())
  }

  follow(changes: Change[]): void {
    for (const [table, key, record] of changes) {
      if (table === 'releases' && !record) {
        this.loaded.delete(Number(key))
        this.member.telemetry.forgetRelease(Number(key))
      } else if (table === 'apps' && !record) {
        this.policies.delete(key)
        this.member.health.clear(POLICY_SOURCE, undefined, key)
      }
    }
    if (!changes.some(([table]) => table === 'apps' || table === 'rules')) return
    for (const [app, policies] of this.policies) this.configure(app, policies)
  }

  private configure(app: string, policies: AppPolicies): void {
    const { apps, rules } = this.member.map
    policies.configure(apps.get(app)?.policyOverrides ?? {}, [...rules.values()])
  }

  private async evaluate({ id, bundle }: ReleaseRecord): Promise<App> {
    const text = new TextDecoder().decode(await this.fetchBlob(bundle))
    this.environment.apps.enter(id)
    return this.environment.apps.load(text, id)
  }
}
