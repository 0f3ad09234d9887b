import { repeat, RipstopError, type OutsideReport } from '@ripstop/core'
import { refuseUnknown } from '../../membership/cluster-map.js'
import type { WatchRecord } from '../../membership/records.js'
import { redactSecrets } from '../../membership/secrets.js'
import type { ManagerContext } from '../context.js'
import { currentReports, type Health } from '../health.js'
import type { ReportIntake } from '../report-intake.js'
import { identityOf, placeOf, storedReportsOf, watchKey, type EntityName } from '../watches.js'

const MAX_REPORTS = 1_000
const MAX_REPORTS_PER_ENTITY = 100
const SWEEP_MS = 1_000

/** Stores the health reports of watchdogs and operators, and deletes those that no longer count. */
export class OutsideReports {
  constructor(
    private readonly context: ManagerContext,
    private readonly health: Health,
    private readonly intake: ReportIntake,
  ) {
    repeat(context.clock, SWEEP_MS, () => this.sweep())
  }

  async take({ kind, id, ttlMs, ...given }: OutsideReport): Promise<{ isApplied: boolean }> {
    const { map, records, clock } = this.context
    const { source, property, state, removeWhenExpired } = given
    if (/^\s*system\./i.test(source))
      throw new RipstopError('invalidArgument', 'A source that starts with "System." is reserved for the platform')
    const entity = { kind, id }
    const identity = identityOf(map, entity) ?? refuseUnknown(kind, id, this.idsOf(kind))
    const now = clock.now()
    const isTwin = (other: WatchRecord['reports'][number]): boolean =>
      other.source === source && other.property === property
    if (!storedReportsOf(map, entity).some(isTwin)) this.checkRoom(entity)
    const before = storedReportsOf(map, entity)
    const old = before.find(isTwin)
    const [shown] = currentReports(old ? [old] : [], now)
    const lastNumber = shown && old?.sequenceNumber
    const isApplied = (given.sequenceNumber ?? Infinity) > (lastNumber ?? -Infinity)
    if (isApplied) {
      const report = {
        source,
        property,
        state,
        description: redactSecrets(map, undefined, given.description ?? ''),
        since: shown?.state === state ? shown.since : now,
        expiresAt: ttlMs === undefined ? undefined : now + ttlMs,
        removeWhenExpired,
        sequenceNumber: given.sequenceNumber ?? lastNumber,
      }
      const reports = old ? before.map((other) => (other === old ? report : other)) : [...before, report]
      this.intake.announceHealth(before, reports, { ...placeOf(entity), entity: id })
      records.put('watches', watchKey(entity), { ...entity, identity, reports })
    }
    await records.synced()
    return { isApplied }
  }

  private checkRoom(entity: EntityName): void {
    const { map } = this.context
    this.sweep()
    const refuse = (problem: string): never => {
      const wayOut = 'To delete one, send it again with a short time to live, to be removed when it expires'
      throw new RipstopError('tooLarge', `${problem} health reports from outside, which is the most. ${wayOut}`)
    }
    if (storedReportsOf(map, entity).length >= MAX_REPORTS_PER_ENTITY)
      refuse(`${entity.id} has ${MAX_REPORTS_PER_ENTITY}`)
    const total = [...map.watches.values()].reduce((sum, { reports }) => sum + reports.length, 0)
    if (total >= MAX_REPORTS) refuse(`The cluster holds ${MAX_REPORTS}`)
  }

  private sweep(): void {
    const { map, records, clock } = this.context
    if (map.watches.size === 0) return
    const now = clock.now()
    // An expiry is announced before its report goes.
    this.intake.tick()
    for (const [key, watch] of map.watches) {
      const reports = storedReportsOf(map, watch).filter(
        ({ removeWhenExpired, expiresAt = Infinity }) => !removeWhenExpired || expiresAt > now,
      )
      if (reports.length < watch.reports.length)
        records.put('watches', key, reports.length > 0 ? { ...watch, reports } : undefined)
    }
  }

  private idsOf(kind: EntityName['kind'], entity = this.health.evaluate()): string[] {
    return entity.kind === kind ? [entity.id] : entity.children.flatMap((child) => this.idsOf(kind, child))
  }
}
