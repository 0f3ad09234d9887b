import {
  DEFAULT_UPGRADE_POLICY,
  RipstopError,
  type Operation,
  type Upgrade,
  type UpgradeAction,
  type UpgradePolicy,
} from '@ripstop/core'
import { ALL_DOMAINS, type AppRecord, type ReleaseRecord, type UpgradeRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { resolvePolicy, statedPart } from './deploy-input.js'
import { Rollout } from './rollout.js'
import { putApp, servicesAfter, servicesDuring } from './services.js'
import { ThrowRates } from './throw-rates.js'
import { findKnownProblems } from './upgrade-gate.js'

const KEPT_UPGRADES = 20
const KEPT_QUARANTINED = 5
/** Two restarts of the engine within this time quarantine the version that is blamed for both. */
const CRASH_MEMORY_MS = 3_600_000

type Failure = NonNullable<Upgrade['failure']>
const BY_OPERATOR: Failure = { reason: 'operator', message: 'An operator rolled it back' }

/** Begins, steers and ends upgrades. */
export class Upgrades {
  readonly throwRates = new ThrowRates()
  private readonly rollouts = new Map<string, Rollout>()

  constructor(private readonly context: ManagerContext) {}

  /** Newest first. */
  list(name: string): Upgrade[] {
    const { apps, history } = this.context.map
    const running = apps.get(name)?.upgrade
    const finished = history.get(name) ?? []
    return running
      ? [{ ...publicPart(running), waiting: this.rollouts.get(running.id)?.waiting }, ...finished]
      : finished
  }

  /** An upgrade is its own operation, so that outlives a restart of the manager. */
  operation(id: string): Operation | undefined {
    const upgrade = [...this.context.map.apps.keys()]
      .flatMap((app) => this.list(app))
      .find((candidate) => candidate.id === id)
    if (!upgrade) return undefined
    const { app, fromVersion, toVersion, state, startedAt, endedAt, waiting, failure } = upgrade
    const isAskedBack = failure?.reason === 'operator' && state !== 'paused'
    const description = isAskedBack ? `Roll ${app} back to ${fromVersion}` : `Upgrade ${app} to ${toVersion}`
    const common = { id, description, startedAt, endedAt, waiting }
    if (endedAt === undefined) return { ...common, state: 'running', needsOperator: state === 'paused' }
    if (state === 'completed' || isAskedBack) return { ...common, state: 'succeeded' }
    return { ...common, state: 'failed', error: `It was rolled back. ${failure?.message}` }
  }

  begin(name: string, to: ReleaseRecord, policy: UpgradePolicy, isDevelopment: boolean): Promise<Operation> {
    const { map } = this.context
    const overtaken = map.requireApp(name).upgrade
    if (overtaken) this.end(map.requireApp(name), { ...overtaken, state: 'completed' }, to.id)
    const app = map.requireApp(name)
    const upgrade = this.create(
      app,
      app.release,
      to.id,
      isDevelopment ? { ...policy, mode: 'auto' } : policy,
      isDevelopment,
    )
    putApp(this.context, { ...app, upgrade, services: servicesDuring(app.services, to.manifest) })
    this.announce(upgrade, `${name} began to upgrade from ${upgrade.fromVersion} to ${upgrade.toVersion}`)
    return this.follow(upgrade.id)
  }

  async control(name: string, action: UpgradeAction, given?: Partial<UpgradePolicy>): Promise<Operation> {
    const app = this.context.map.requireApp(name)
    let { upgrade } = app
    const changes = statedPart(given)
    const isChange = Object.keys(changes).length > 0
    if (action === 'update' && !isChange)
      throw new RipstopError('invalidArgument', 'Give a mode, a failure action or a time to change')
    if (isChange && (action === 'pause' || action === 'rollback'))
      throw new RipstopError('invalidArgument', `A policy goes with update or resume, not with ${action}`)
    if (action === 'rollback') return this.follow(this.rollBack(app, BY_OPERATOR))
    if (!upgrade || upgrade.state === 'rollingBack') {
      throw new RipstopError(
        'conflict',
        upgrade ? `${name} is rolling back, which cannot be held up` : `${name} has no upgrade under way`,
      )
    }
    if (isChange) {
      upgrade = { ...upgrade, policy: resolvePolicy({ ...upgrade.policy, ...changes }) }
      this.update(app, upgrade)
      const listed = Object.entries(changes).map(([setting, value]) => `${setting} ${value}`)
      this.announce({ ...upgrade, failure: undefined }, `The upgrade of ${name} now has ${listed.join(', ')}`)
    }
    if (action === 'pause' && upgrade.state !== 'paused') this.update(app, { ...upgrade, state: 'paused' })
    else if (action === 'resume' && upgrade.state === 'paused') {
      // To resume after a failed check is to accept that domain as it is, and its problems wherever they show.
      const { failure, upgraded } = upgrade
      const isAccepted = (domain: Upgrade['domains'][number]): boolean =>
        failure !== undefined && upgraded.includes(domain.name)
      const now = this.context.clock.now()
      const domains = upgrade.domains.map((domain) =>
        isAccepted(domain) ? { ...domain, step: 'done' as const, endedAt: domain.endedAt ?? now } : domain,
      )
      const accepted = upgrade.failure ? findKnownProblems(this.context, app, upgrade.to, 'all') : []
      const knownProblems = [...new Set([...upgrade.knownProblems, ...accepted])]
      if (upgrade.failure) this.throwRates.accept(upgrade.from, upgrade.to)
      this.rolloutOf(upgrade).restartTimers()
      this.update(app, { ...upgrade, domains, knownProblems, state: 'rollingForward', failure: undefined })
    }
    return this.follow(upgrade.id)
  }

  /** The engine died while the release's code ran. Called before any node hears from this manager. */
  blame(id: number, reason: string): void {
    const { map, records, clock } = this.context
    const release = map.release(id)
    const app = release && map.apps.get(release.app)
    if (!release || !app || release.quarantine !== undefined) return
    const now = clock.now()
    const crashes = [...release.crashes.filter((at) => now - at < CRASH_MEMORY_MS), now]
    const isQuarantined = crashes.length >= 2 || app.upgrade?.to === id
    records.put('releases', String(id), { ...release, crashes, quarantine: isQuarantined ? reason : undefined })
    const message = `${app.name} ${release.manifest.version} took the engine down${isQuarantined ? ', and is quarantined' : ''}: ${reason}`
    this.context.emit({ type: 'app', severity: 'error', app: app.name, message })
    const fallback = map.release(app.upgrade ? app.upgrade.from : app.previousRelease)
    if (!isQuarantined || (app.upgrade?.to ?? app.release) !== id || !fallback || fallback.quarantine !== undefined)
      return
    this.rollBack(app, { reason: 'quarantined', message })
    const rollingBack = map.requireApp(app.name)
    records.put('apps', app.name, {
      ...rollingBack,
      upgrade: { ...(rollingBack.upgrade as UpgradeRecord), upgraded: [] },
    })
  }

  run(): void {
    const { apps } = this.context.map
    for (const name of apps.keys()) {
      for (let app = apps.get(name); app?.upgrade; app = apps.get(name)) {
        const next = this.rolloutOf(app.upgrade).advance(app, app.upgrade)
        if (!next) break
        if (next.state === 'completed' || next.state === 'rolledBack') this.end(app, next)
        else this.update(app, next)
      }
    }
    for (const id of this.rollouts.keys())
      if (![...apps.values()].some(({ upgrade }) => upgrade?.id === id)) this.rollouts.delete(id)
  }

  /** Gives the upgrade's id. With none under way, it undoes the last one. */
  private rollBack(app: AppRecord, failure: Failure): string {
    const { map } = this.context
    const previous = map.release(app.upgrade?.from ?? app.previousRelease)
    if (!previous) throw new RipstopError('conflict', `${app.name} has no earlier version to roll back to`)
    if (previous.quarantine !== undefined && !app.upgrade) {
      throw new RipstopError(
        'conflict',
        `${app.name} ${previous.manifest.version} is quarantined: ${previous.quarantine}`,
      )
    }
    if (app.upgrade) {
      if (app.upgrade.state !== 'rollingBack') this.update(app, { ...app.upgrade, state: 'rollingBack', failure })
      return app.upgrade.id
    }
    const done = this.create(app, previous.id, app.release, { ...DEFAULT_UPGRADE_POLICY, mode: 'auto' }, false)
    const domains = done.domains.map(({ name }) => ({ name, step: 'done' as const }))
    const upgrade: UpgradeRecord = {
      ...done,
      domains,
      upgraded: domains.map(({ name }) => name),
      state: 'rollingBack',
      failure,
    }
    putApp(this.context, { ...app, upgrade, services: servicesDuring(app.services, previous.manifest) })
    this.announce(upgrade, `${app.name} is rolling back to ${upgrade.fromVersion}: ${failure.message}`)
    return upgrade.id
  }

  private create(app: AppRecord, from: number, to: number, policy: UpgradePolicy, isAllAtOnce: boolean): UpgradeRecord {
    const { map, records, clock } = this.context
    const versionOf = (id: number): string => (map.release(id) as ReleaseRecord).manifest.version
    const names = isAllAtOnce
      ? [ALL_DOMAINS]
      : [...new Set([...map.nodes.values()].map(({ upgradeDomain }) => upgradeDomain))]
    return {
      id: `upgrade-${records.nextId('upgrade')}`,
      app: app.name,
      from,
      to,
      fromVersion: versionOf(from),
      toVersion: versionOf(to),
      policy,
      state: 'rollingForward',
      startedAt: clock.now(),
      domains: names
        .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
        .map((name) => ({ name, step: 'pending' })),
      upgraded: [],
      knownProblems: findKnownProblems(this.context, app, app.release, 'lasting'),
      displaced: {},
    }
  }

  private update(app: AppRecord, upgrade: UpgradeRecord): void {
    this.context.records.put('apps', app.name, { ...app, upgrade })
    if (upgrade.state === app.upgrade?.state) return
    const change = { paused: 'is paused', rollingBack: 'is rolling back', rollingForward: 'goes on' }[
      upgrade.state as 'paused'
    ]
    this.announce(
      upgrade,
      `The upgrade of ${app.name} to ${upgrade.toVersion} ${change}${upgrade.failure ? `: ${upgrade.failure.message}` : ''}`,
    )
  }

  private end(app: AppRecord, upgrade: UpgradeRecord, keptRelease?: number): void {
    const { map, records, clock } = this.context
    const isCompleted = upgrade.state === 'completed'
    const release = map.release(isCompleted ? upgrade.to : upgrade.from) as ReleaseRecord
    const basis = map.release(app.release) as ReleaseRecord
    const earlier = app.previousRelease === release.id ? undefined : app.previousRelease
    const previousRelease = isCompleted ? upgrade.from : earlier
    putApp(this.context, {
      ...app,
      release: release.id,
      previousRelease,
      deployedAt: release === basis ? app.deployedAt : clock.now(),
      services: servicesAfter(app.services, release.manifest, basis.manifest),
      upgrade: undefined,
    })
    const finished = { ...publicPart(upgrade), endedAt: clock.now() }
    records.put('history', app.name, [finished, ...(map.history.get(app.name) ?? [])].slice(0, KEPT_UPGRADES))
    const spare = [...map.releases.values()].filter(
      ({ id, app: owner }) => owner === app.name && ![release.id, previousRelease, keptRelease].includes(id),
    )
    const shown = spare.filter(({ quarantine }) => quarantine !== undefined).slice(-KEPT_QUARANTINED)
    for (const old of spare) if (!shown.includes(old)) records.put('releases', String(old.id), undefined)
    this.announce(
      upgrade,
      `${app.name} ${isCompleted ? 'was upgraded' : 'was rolled back'} to ${release.manifest.version}`,
    )
  }

  private announce({ id, app, failure }: UpgradeRecord, message: string): void {
    const severity = failure && failure.reason !== 'operator' ? 'error' : 'info'
    this.context.emit({ type: 'upgrade', upgrade: id, app, severity, message })
  }

  private rolloutOf({ id }: UpgradeRecord): Rollout {
    const rollout = this.rollouts.get(id) ?? new Rollout(this.context, this.throwRates)
    this.rollouts.set(id, rollout)
    return rollout
  }

  private async follow(id: string): Promise<Operation> {
    await this.context.records.synced()
    const operation = this.operation(id)
    if (operation) return operation
    throw new RipstopError('notFound', 'The app was removed meanwhile')
  }
}

function publicPart({
  from: _from,
  to: _to,
  upgraded: _upgraded,
  knownProblems: _known,
  displaced: _displaced,
  ...upgrade
}: UpgradeRecord): Upgrade {
  return upgrade
}
