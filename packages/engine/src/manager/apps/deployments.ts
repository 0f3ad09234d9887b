import { isDeepStrictEqual } from 'node:util'
import {
  randomId,
  RipstopError,
  type AppManifest,
  type DeployInput,
  type DeployPlan,
  type Operation,
} from '@ripstop/core'
import { LIFECYCLE_SOURCE } from '../../lifecycle/hooks.js'
import { parametersOf, replicasOf, type ReleaseRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { firstObstacle, whyNotServing, whyNotWhole } from '../partitions/waits.js'
import { checkAppName, inspectBundle, resolveParameters, resolvePolicy } from './deploy-input.js'
import { checkRoom } from './room-plan.js'
import {
  checkKeepsState,
  checkPlaceable,
  deleteApp,
  describeChanges,
  putApp,
  servicesAfter,
  servicesDuring,
} from './services.js'
import type { Upgrades } from './upgrades.js'

/** Loading a large backup is one long wait. */
const FIRST_START_TIMEOUT_MS = 1_800_000

type Code = Pick<ReleaseRecord, 'manifest' | 'codeHash'>
export type Draft = Omit<ReleaseRecord, 'id' | 'bundle' | 'createdAt' | 'crashes'>

/** Creates and removes apps, and hands changes of them to `Upgrades`. */
export class Deployments {
  /** A plan is nearly always followed by its deploy. */
  private lastInspected?: { bundle: string; code: Code }

  constructor(
    private readonly context: ManagerContext,
    private readonly upgrades: Upgrades,
  ) {}

  async plan(input: DeployInput): Promise<DeployPlan> {
    return this.prepare(input, await this.inspect(input.bundle)).plan
  }

  async deploy(input: DeployInput): Promise<Operation> {
    const { context } = this
    const { map, operations, blobs, clock } = context
    const code = await this.inspect(input.bundle)
    this.lastInspected = undefined
    const isChange = this.prepare(input, code).plan.action !== 'none'
    const bundle = isChange && input.bundle !== undefined ? await blobs.put(Buffer.from(input.bundle)) : undefined
    // Another deploy may have come in meanwhile.
    const { plan, draft } = this.prepare(input, code)
    if (!isChange || plan.action === 'none')
      return operations.start(`${plan.app} ${plan.toVersion} is deployed already`)
    const app = map.apps.get(plan.app)
    const release = this.addRelease(draft, bundle ?? (map.release(app?.release) as ReleaseRecord).bundle)
    if (app) return this.upgrades.begin(app.name, release, resolvePolicy(input.policy), input.isDevelopment === true)
    const services = servicesAfter([], release.manifest, release.manifest)
    putApp(context, {
      name: plan.app,
      lineage: randomId(context.environment.random),
      release: release.id,
      deployedAt: clock.now(),
      services,
      policyOverrides: {},
    })
    context.emit({ type: 'app', app: plan.app, message: `${plan.app} ${plan.toVersion} was deployed` })
    return this.followFirstStart(release, `Deploy ${plan.app} ${plan.toVersion}`)
  }

  async remove(name: string): Promise<Operation> {
    const { context } = this
    context.map.requireApp(name)
    deleteApp(context, name)
    context.emit({ type: 'app', app: name, severity: 'warning', message: `${name} was removed, with all its state` })
    return context.operations.start(`Remove ${name}`)
  }

  addRelease(draft: Draft, bundle: string): ReleaseRecord {
    const { records, clock } = this.context
    const release = { ...draft, id: records.nextId('release'), bundle, createdAt: clock.now(), crashes: [] }
    records.put('releases', String(release.id), release)
    return release
  }

  /** Its id comes from the release, so that a new manager can take it up again. */
  followFirstStart({ id, app }: ReleaseRecord, description: string): Promise<Operation> {
    const { context } = this
    const { map, view, roster } = context
    return context.operations.start(
      description,
      () => {
        const release = map.release(id)
        if (!release || !map.apps.has(app)) throw new Error(`${app} was removed or replaced`)
        if (release.quarantine !== undefined) throw new Error(`It was quarantined: ${release.quarantine}`)
        const partitions = map.partitionsOf(app)
        const reports = partitions.flatMap(replicasOf).flatMap((replica) => view.reportOf(replica)?.health ?? [])
        const failure = reports.find(({ source, state }) => source === LIFECYCLE_SOURCE && state === 'error')
        if (failure)
          throw new Error(`${failure.description}. The app stays deployed and keeps trying; deploy a fix, or remove it`)
        return firstObstacle(partitions, (record) => {
          const isAllUp = replicasOf(record).every(({ node }) => roster.isUp(node))
          return (isAllUp ? whyNotWhole : whyNotServing)(context, record)
        })
      },
      {
        id: `deploy-${id}`,
        timeoutMs: map.partitionsOf(app).some(({ seed }) => seed) ? FIRST_START_TIMEOUT_MS : undefined,
      },
    )
  }

  resume(operation: string): Promise<Operation> | undefined {
    const release = this.context.map.releases.get(operation.replace(/^deploy-/, ''))
    return release && this.followFirstStart(release, `Deploy ${release.app} ${release.manifest.version}`)
  }

  private async inspect(bundle: string | undefined): Promise<Code | undefined> {
    if (bundle === undefined) return undefined
    const known = this.lastInspected?.bundle === bundle ? this.lastInspected.code : undefined
    const code = known ?? (await inspectBundle(this.context, bundle))
    this.lastInspected = { bundle, code }
    return code
  }

  private prepare(input: DeployInput, code: Code | undefined): { plan: DeployPlan; draft: Draft } {
    const { map } = this.context
    const name = input.name ?? code?.manifest.name
    if (name === undefined)
      throw new RipstopError('invalidArgument', 'A deploy needs a bundle, or the name of a deployed app')
    checkAppName(name)
    resolvePolicy(input.policy)
    const app = code ? map.apps.get(name) : map.requireApp(name)
    if (app?.upgrade && !input.isDevelopment) {
      const wayOut = `Wait for it, or end it with \`ripstop upgrade rollback ${name}\``
      throw new RipstopError(
        'conflict',
        `The upgrade of ${name} to ${app.upgrade.toVersion} is still under way. ${wayOut}`,
      )
    }
    const current = map.release(app?.upgrade?.to ?? app?.release)
    const { manifest, codeHash } = code ?? (current as ReleaseRecord)
    const isNewCode = current !== undefined && current.codeHash !== codeHash
    if (isNewCode && current.manifest.version === manifest.version && !input.isDevelopment) {
      throw new RipstopError(
        'conflict',
        `${name} ${manifest.version} is deployed already, with different code. Give the new code a new version`,
      )
    }
    if (app) checkKeepsState(app, manifest)
    checkPlaceable(this.context, current?.manifest, manifest)
    checkRoom(this.context, name, servicesDuring(app?.services ?? [], manifest))
    const parameters = resolveParameters(manifest.parameters, current?.parameters ?? {}, input.parameters ?? {})
    const draft: Draft = {
      app: name,
      manifest,
      codeHash,
      parameters,
      secrets: { ...current?.secrets, ...input.secrets },
    }
    const changes = listChanges(current, draft)
    // The code's hash leaves out the source map, whose lines stack traces and breakpoints need to be current.
    const action = !current ? 'create' : changes.length > 0 || input.isDevelopment ? 'upgrade' : 'none'
    const versions = { fromVersion: current?.manifest.version, toVersion: manifest.version }
    return { draft, plan: { app: name, action, ...versions, changes, parameters: parametersOf(draft) } }
  }
}

function listChanges(current: ReleaseRecord | undefined, draft: Draft): string[] {
  const { manifest, codeHash, secrets } = draft
  const before: AppManifest['parameters'] = current ? parametersOf(current) : manifest.parameters
  const parameters = Object.entries(parametersOf(draft)).filter(
    ([name, value]) => !isDeepStrictEqual(before[name], value),
  )
  const isNewCode = current && (current.codeHash !== codeHash || current.manifest.version !== manifest.version)
  return [
    ...(isNewCode
      ? [`Replaces the code of version ${current.manifest.version} with that of ${manifest.version}.`]
      : []),
    ...(current?.quarantine !== undefined && !isNewCode ? ['Lifts the quarantine.'] : []),
    ...describeChanges(current?.manifest, manifest),
    ...parameters.map(([name, value]) => `Sets the parameter ${name} to ${JSON.stringify(value)}.`),
    ...Object.keys(secrets).flatMap((name) =>
      secrets[name] === current?.secrets[name] ? [] : [`Sets the secret ${name}.`],
    ),
  ]
}
