import {
  randomId,
  repeat,
  RipstopError,
  type ActiveFault,
  type Fault,
  type FaultKind,
  type FaultRule,
  type Operation,
  type Timer,
} from '@ripstop/core'
import { definedPolicies } from '../manager/commands/policies.js'
import type { ManagerContext, NodeHost } from '../manager/context.js'
import type { Elections } from '../manager/partitions/elections.js'
import { firstObstacle, whyNotServing } from '../manager/partitions/waits.js'
import { refuseUnknown } from '../membership/cluster-map.js'
import { describeFault } from './describe.js'
import { injectIntoPartition, requireConfirmation, type Injection } from './replica-faults.js'
import { describeVolatileLoss } from './volatile-loss.js'

const EVERYWHERE: FaultKind[] = ['restart-replica', 'remove-replica', 'rule']
const EMBEDDED_ONLY: FaultKind[] = [
  'stop-node',
  'start-node',
  'restart-node',
  'isolate-node',
  'quorum-loss',
  'data-loss',
  'network-delay',
  'network-loss',
  'network-partition',
  'slow-disk',
]

interface Lasting extends ActiveFault {
  heal: NonNullable<Injection['heal']>
  isMoot: Injection['isMoot']
  timer?: Timer
}

/** Sets faults off on the live cluster, and heals them. None outlives the manager that injected it. */
export class Injector {
  private readonly lasting = new Map<string, Lasting>()

  constructor(
    private readonly context: ManagerContext,
    private readonly elections: Elections,
  ) {
    const { map, records, host } = context
    host?.conditions.faults.clear()
    for (const id of map.rules.keys()) records.put('rules', id, undefined)
    for (const record of map.partitions.values())
      if (record.stopped) records.put('partitions', record.id, { ...record, stopped: undefined })
    repeat(context.clock, context.settings.heartbeatMs, () => this.endMoot())
  }

  get kinds(): FaultKind[] {
    return this.context.host ? [...EMBEDDED_ONLY, ...EVERYWHERE] : EVERYWHERE
  }

  list(): ActiveFault[] {
    return [...this.lasting.values()].map(({ heal: _heal, isMoot: _isMoot, timer: _timer, ...fault }) => fault)
  }

  async inject(fault: Fault, durationMs?: number, isConfirmed = false): Promise<Operation> {
    const { context } = this
    const { clock, environment, operations } = context
    if (!this.kinds.includes(fault.kind)) {
      throw new RipstopError(
        'invalidOperation',
        `${fault.kind} applies only to an embedded cluster. On PostgreSQL, stop or cut off the node's own process`,
      )
    }
    const id = `fault-${randomId(environment.random, 6)}`
    const description = describeFault(fault)
    const { progress, heal, isMoot } = await this.setOff(id, fault, durationMs, isConfirmed)
    if (fault.kind !== 'start-node') this.announce(fault, 'injected', description)
    if (heal) {
      const timer = durationMs === undefined ? undefined : clock.setTimer(durationMs, () => void this.end(id))
      const startedAt = clock.now()
      this.lasting.set(id, {
        id,
        fault,
        description,
        startedAt,
        endsAt: durationMs === undefined ? undefined : startedAt + durationMs,
        heal,
        isMoot,
        timer,
      })
      context.markStatusChanged()
    }
    return operations.start(description, progress)
  }

  /** Without `id`, every fault. */
  async heal(id?: string): Promise<Operation> {
    const { context } = this
    const { roster, host, map, view, operations } = context
    if (id !== undefined && !this.lasting.has(id)) refuseUnknown('active fault', id, this.lasting.keys())
    const healed = [...this.lasting.values()].filter((fault) => fault.id === (id ?? fault.id))
    await Promise.all(healed.map((fault) => this.end(fault.id)))
    const nodes = healed.flatMap(({ fault }) => nodesOf(fault))
    const partitions = healed.flatMap(({ fault }) => ('partition' in fault ? [fault.partition] : []))
    const description = id === undefined ? 'Heal every fault' : `Heal: ${healed[0]?.description}`
    return operations.start(description, () => {
      const isAwaited = (node: string): boolean =>
        map.nodes.has(node) && host?.isNodeRunning(node) === true && !roster.isUp(node)
      // Another fault may keep them from coming back.
      if (this.lasting.size > 0) return undefined
      const node = nodes.find(isAwaited)
      if (node) return `${node} to be up`
      return firstObstacle(
        partitions.flatMap((partition) => map.partitions.get(partition) ?? []),
        (record) =>
          record.members.every((member) => view.isLive(record, member)) ? whyNotServing(context, record) : undefined,
      )
    })
  }

  private endMoot(): void {
    const isRemoved = (node: string): boolean => !this.context.map.nodes.has(node)
    for (const { id, fault, isMoot } of this.lasting.values()) {
      const nodes = nodesOf(fault)
      if (isMoot?.() || (nodes.length > 0 && nodes.every(isRemoved))) void this.end(id)
    }
  }

  private async end(id: string): Promise<void> {
    const fault = this.lasting.get(id)
    if (!fault) return
    this.lasting.delete(id)
    fault.timer?.cancel()
    this.context.markStatusChanged()
    this.announce(fault.fault, 'healed', `Healed: ${fault.description}`)
    await fault.heal()
  }

  private async setOff(
    id: string,
    fault: Fault,
    durationMs: number | undefined,
    isConfirmed: boolean,
  ): Promise<Injection> {
    const { map, roster } = this.context
    if ('partition' in fault) return injectIntoPartition(this.context, this.elections, fault, isConfirmed)
    if (fault.kind === 'rule') return this.addRule(id, fault)
    const host = this.context.host as NodeHost
    for (const node of nodesOf(fault)) map.requireNode(node)
    const loss = describeVolatileLoss(this.context, host, fault, durationMs)
    if (loss) requireConfirmation(isConfirmed, loss)
    if (fault.kind !== 'stop-node' && fault.kind !== 'start-node' && fault.kind !== 'restart-node') {
      host.conditions.faults.set(id, fault)
      return { heal: () => void host.conditions.faults.delete(id) }
    }
    const { node } = fault
    if (fault.kind === 'stop-node' && !host.isNodeRunning(node))
      throw new RipstopError('invalidOperation', `${node} is stopped already`)
    if (fault.kind !== 'start-node') await host.stopNode(node)
    if (fault.kind === 'stop-node') return { heal: () => (map.nodes.has(node) ? host.startNode(node) : undefined) }
    for (const stop of this.list())
      if (stop.fault.kind === 'stop-node' && stop.fault.node === node) await this.end(stop.id)
    await host.startNode(node)
    const progress = (): string | undefined => {
      if (!host.isNodeRunning(node)) throw new Error(`${node} is down: ${roster.of(node).reason}`)
      return roster.isUp(node) ? undefined : `${node} to be up`
    }
    return { progress }
  }

  private addRule(id: string, { app, target, effect, share, delayMs }: FaultRule): Injection {
    const { map, records } = this.context
    if ('policy' in target) {
      const policies = definedPolicies(this.context, map.requireApp(app))
      if (!policies.has(target.policy)) refuseUnknown(`policy of ${app}`, target.policy, policies.keys())
    } else {
      const { methods } = map.requireService(app, target.service)
      if (target.method !== undefined && !methods.includes(target.method))
        refuseUnknown(`method of ${target.service}`, target.method, methods)
    }
    records.put('rules', id, { app, target, effect, share, delayMs })
    return { heal: () => records.put('rules', id, undefined) }
  }

  private announce(fault: Fault, phase: 'injected' | 'healed', message: string): void {
    const partition = 'partition' in fault ? fault.partition : undefined
    const app = 'app' in fault ? fault.app : partition?.split('/')[0]
    const node = 'node' in fault ? fault.node : undefined
    this.context.emit({
      type: 'fault',
      phase,
      severity: phase === 'injected' ? 'warning' : 'info',
      app,
      partition,
      node,
      message,
    })
  }
}

function nodesOf(fault: Fault): string[] {
  if ('nodes' in fault) return fault.nodes
  return 'node' in fault && fault.node !== undefined ? [fault.node] : []
}
