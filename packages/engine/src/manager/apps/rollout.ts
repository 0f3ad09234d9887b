import type { DomainStep, Upgrade, Wait } from '@ripstop/core'
import { ALL_DOMAINS, type AppRecord, type UpgradeRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import type { Obstacle } from '../partitions/waits.js'
import { movePrimariesBack, movePrimariesOff, whyNotRestarted, whySilent, whyStillMoving } from './domain-steps.js'
import type { ThrowRates } from './throw-rates.js'
import { findNewProblem, whyUntried } from './upgrade-gate.js'

/** Moves are a courtesy to callers. If the code that runs now stalls them, the upgrade goes on regardless. */
const MOVE_TIMEOUT_MS = 15_000
/** A rollback is not monitored, and gives each domain this long to reopen. */
const ROLLBACK_STEP_MS = 15_000
/** A problem that comes this long after the last one is a new one, with its own health timeout. */
const RECOVERED_MS = 10_000
/** Judging looks at every replica of the app, which is too much to do at each report. */
const JUDGE_EVERY_MS = 250

type Domain = Upgrade['domains'][number]
type Failure = NonNullable<Upgrade['failure']>

/**
 * Takes one upgrade through its domains, forward or back. Its progress is in the record; only its timers are here, so
 * time for which no manager ran never counts against it.
 */
export class Rollout {
  waiting?: Wait
  private startedAt = 0
  private domainStartedAt = 0
  private stepStartedAt = 0
  private healthySince?: number
  private unhealthySince?: number
  private lastUnhealthyAt = -Infinity
  private verdict?: { at: number; problem: string | undefined }

  constructor(
    private readonly context: ManagerContext,
    private readonly throwRates: ThrowRates,
  ) {
    this.restartTimers()
  }

  restartTimers(): void {
    this.startedAt = this.domainStartedAt = this.stepStartedAt = this.context.clock.monotonic()
    this.healthySince = this.unhealthySince = this.verdict = undefined
  }

  /** The upgrade's next record, if it can move on now. One that has ended is `completed` or `rolledBack`. */
  advance(app: AppRecord, upgrade: UpgradeRecord): UpgradeRecord | undefined {
    if (upgrade.state === 'paused') {
      const wayOut = `\`ripstop upgrade resume ${app.name}\` goes on, and \`ripstop upgrade rollback ${app.name}\` goes back`
      return this.wait({ for: 'an operator', wayOut })
    }
    return upgrade.state === 'rollingBack' ? this.rollBack(upgrade) : this.rollForward(app, upgrade)
  }

  private rollForward(app: AppRecord, upgrade: UpgradeRecord): UpgradeRecord | undefined {
    const { context } = this
    const now = context.clock.monotonic()
    const domain = upgrade.domains.find(({ step }) => step !== 'done')
    const silence = !domain || domain.step === 'pending' ? whySilent(context, upgrade) : undefined
    if (silence) return this.wait(silence)
    if (!domain) return { ...upgrade, state: 'completed' }
    const { name, step } = domain
    if (step === 'pending') {
      this.domainStartedAt = now
      this.healthySince = this.unhealthySince = undefined
      return this.enter({ ...upgrade, displaced: movePrimariesOff(context, upgrade, name) }, domain, 'movingPrimaries')
    }
    const problem = upgrade.policy.mode === 'monitored' ? this.findProblem(app, upgrade) : undefined
    const failure = this.findFailure(upgrade, domain, problem)
    if (failure) return { ...upgrade, failure, state: isUnattended(upgrade) ? 'rollingBack' : 'paused' }
    if (step === 'restarting') {
      const obstacle = whyNotRestarted(context, upgrade, name)
      if (obstacle && (name !== ALL_DOMAINS || now - this.stepStartedAt < ROLLBACK_STEP_MS)) return this.wait(obstacle)
      movePrimariesBack(context, upgrade, name)
      return this.enter(upgrade, domain, 'returningPrimaries')
    }
    // The mode may have been changed during the check.
    if (step === 'checkingHealth')
      return upgrade.policy.mode === 'monitored'
        ? this.checkHealth(upgrade, domain, problem)
        : this.pass(upgrade, domain)
    const obstacle = whyStillMoving(context, upgrade)
    if (obstacle && now - this.stepStartedAt < MOVE_TIMEOUT_MS) return this.wait(obstacle)
    if (step === 'movingPrimaries')
      return this.enter({ ...upgrade, upgraded: [...upgrade.upgraded, name] }, domain, 'restarting')
    return upgrade.policy.mode === 'monitored'
      ? this.enter(upgrade, domain, 'checkingHealth')
      : this.pass(upgrade, domain)
  }

  private findProblem(app: AppRecord, upgrade: UpgradeRecord): string | undefined {
    const now = this.context.clock.monotonic()
    if (!this.verdict || now - this.verdict.at >= JUDGE_EVERY_MS)
      this.verdict = { at: now, problem: findNewProblem(this.context, app, upgrade) }
    return this.verdict.problem
  }

  private checkHealth(upgrade: UpgradeRecord, domain: Domain, problem: string | undefined): UpgradeRecord | undefined {
    const now = this.context.clock.monotonic()
    const { stableMs } = upgrade.policy
    // A domain whose nodes are down passes, since it says nothing about the code. The last must not pass on silence.
    const untried = domain === upgrade.domains.at(-1) ? whyUntried(this.context, upgrade) : undefined
    this.healthySince = problem === undefined && !untried ? (this.healthySince ?? now) : undefined
    if (untried) return this.wait(untried)
    if (this.healthySince === undefined)
      return this.wait({ for: `version ${upgrade.toVersion} to be healthy. ${problem}` })
    if (now - this.healthySince >= stableMs) return this.pass(upgrade, domain)
    return this.wait({ for: `domain ${domain.name} to stay healthy for ${stableMs / 1_000} s` })
  }

  private findFailure(
    { policy, from, to, toVersion }: UpgradeRecord,
    { name }: Domain,
    problem: string | undefined,
  ): Failure | undefined {
    const now = this.context.clock.monotonic()
    const regression = policy.mode === 'monitored' ? this.throwRates.findRegression(from, to) : undefined
    if (regression) return { reason: 'healthCheck', message: `In version ${toVersion}, ${regression}` }
    if (now - this.lastUnhealthyAt > RECOVERED_MS) this.unhealthySince = undefined
    if (problem !== undefined) this.lastUnhealthyAt = now
    if (problem !== undefined && now - (this.unhealthySince ??= now) >= policy.healthTimeoutMs) {
      return {
        reason: 'healthCheck',
        message: `Version ${toVersion} was unhealthy for ${policy.healthTimeoutMs / 1_000} s. ${problem}`,
      }
    }
    const stuck = (what: string, limitMs: number): string =>
      `${what} took over ${limitMs / 1_000} s, and was waiting for ${this.waiting?.for}`
    const { domainTimeoutMs, upgradeTimeoutMs = Infinity } = policy
    if (now - this.domainStartedAt > domainTimeoutMs)
      return { reason: 'upgradeDomainTimeout', message: stuck(`Domain ${name}`, domainTimeoutMs) }
    if (now - this.startedAt > upgradeTimeoutMs)
      return { reason: 'overallUpgradeTimeout', message: stuck('The upgrade', upgradeTimeoutMs) }
    return undefined
  }

  private pass(upgrade: UpgradeRecord, domain: Domain): UpgradeRecord {
    const next = this.enter({ ...upgrade, displaced: {} }, domain, 'done')
    const isPause = upgrade.policy.mode === 'manual' && next.domains.some(({ step }) => step === 'pending')
    return isPause ? { ...next, state: 'paused' } : next
  }

  /** Each primary drains and hands over by itself when its code changes, so nothing here waits on the new code. */
  private rollBack(upgrade: UpgradeRecord): UpgradeRecord | undefined {
    const domain = upgrade.domains.findLast(({ step }) => step !== 'pending' && step !== 'rolledBack')
    if (!domain) return { ...upgrade, state: 'rolledBack' }
    if (upgrade.upgraded.includes(domain.name)) {
      return this.enter(
        { ...upgrade, upgraded: upgrade.upgraded.filter((name) => name !== domain.name) },
        domain,
        'restarting',
      )
    }
    const obstacle = whyNotRestarted(this.context, upgrade, domain.name)
    if (obstacle && this.context.clock.monotonic() - this.stepStartedAt < ROLLBACK_STEP_MS) return this.wait(obstacle)
    return this.enter(upgrade, domain, 'rolledBack')
  }

  private enter(upgrade: UpgradeRecord, domain: Domain, step: DomainStep): UpgradeRecord {
    const { clock } = this.context
    this.stepStartedAt = clock.monotonic()
    this.waiting = this.verdict = undefined
    const isEnd = step === 'done' || step === 'rolledBack'
    const next = {
      ...domain,
      step,
      startedAt: domain.startedAt ?? clock.now(),
      endedAt: isEnd ? clock.now() : undefined,
    }
    if (isEnd || domain.endedAt !== undefined || domain.step === 'pending') {
      const verb = upgrade.state === 'rollingBack' ? 'rollback' : `upgrade to ${upgrade.toVersion}`
      const message = `The ${verb} of ${upgrade.app} ${isEnd ? 'is done with' : 'began'} domain ${domain.name}`
      this.context.emit({ type: 'upgrade', upgrade: upgrade.id, app: upgrade.app, domain: domain.name, message })
    }
    return { ...upgrade, domains: upgrade.domains.map((other) => (other === domain ? next : other)) }
  }

  private wait(obstacle: Obstacle): undefined {
    if (this.waiting?.for === obstacle.for) return
    this.waiting = { since: this.context.clock.now(), ...obstacle }
    this.context.markStatusChanged()
  }
}

function isUnattended({ policy }: UpgradeRecord): boolean {
  return policy.failureAction === 'rollback' && policy.mode !== 'manual'
}
