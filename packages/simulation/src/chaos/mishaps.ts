import type { Operation, PartitionStatus, ServiceStatus } from '@ripstop/core'
import type { ProcessEnd } from '../cluster/faults.js'
import { tolerate, type Storm, type Strike } from './storm.js'

interface Mishap {
  weight: number
  /** It can cost calls their deadline, or volatile partitions their state. */
  isSevere?: boolean
  strike: Strike
}

/** Takes nodes down with `stop`, and starts them again later. */
function outage(storm: Storm, nodes: string[], stop: () => Promise<unknown>): ReturnType<Strike> {
  return storm.take(nodes, async () => {
    for (const node of nodes) storm.noteCrash(node)
    await stop()
    await Promise.all(nodes.map((node) => storm.linger().then(() => storm.revive(node))))
  })
}

/** Harms the files of a node while it is down. */
function damage(harm: (storm: Storm, node: string) => void): Strike {
  return (storm) => {
    const { faults } = storm.cluster
    const node = storm.pickNode()
    if (!storm.claimDamage(node)) return undefined
    return outage(storm, [node], async () => {
      await faults.crashNode(node, { isNoticed: storm.dice.chance(0.5) })
      // The whole process may have restarted meanwhile, and the node with it.
      if (!faults.isRunning(node) && faults.process.isRunning) harm(storm, node)
    })
  }
}

/** A disk that fails under a running node, which may stop itself over it. */
function failingDisk(storm: Storm, node: string, fail: () => () => void): ReturnType<Strike> {
  return storm.take([node], async () => {
    storm.noteCrash(node)
    await storm.lasting(fail())
    await storm.revive(node)
  })
}

function processRestart(end: ProcessEnd): Strike {
  return (storm) =>
    storm.take(['process'], async () => {
      const { faults } = storm.cluster
      const stop = (how: ProcessEnd): Promise<void> => {
        if (how === 'powerLoss') storm.notePowerLoss()
        return faults.stopProcess(how)
      }
      storm.mayHaveLostVolatileState = true
      await stop(end)
      // Recovery has its own writes to get wrong, so sometimes it is cut short too.
      while (!storm.isOver && storm.dice.chance(0.3)) {
        const interrupted = faults.startProcess().catch(tolerate)
        await storm.sleep(storm.dice.spread(0.1, 50))
        await stop(storm.dice.pick(['kill', 'powerLoss']))
        await interrupted
      }
      do {
        await storm.sleep(storm.dice.spread(1, 2_000))
        await faults.startProcess().catch(tolerate)
      } while (!storm.isOver && !faults.process.isRunning)
    })
}

function onPartition(
  strike: (storm: Storm, partition: PartitionStatus, service: ServiceStatus) => ReturnType<Strike>,
): Strike {
  return (storm) => {
    const placed = storm.partitions.filter(({ partition }) => partition.replicas.length > 0)
    if (placed.length === 0) return undefined
    const { partition, service } = storm.dice.pick(placed)
    return strike(storm, partition, service)
  }
}

const allParts = (storm: Storm): string[] => [...storm.nodes, 'manager', 'gateway']
const someOf = (storm: Storm, parts: string[]): string[] =>
  storm.dice.shuffled(parts).slice(0, 1 + storm.dice.below(parts.length - 1))

const KINDS = {
  crash: {
    weight: 4,
    strike(storm) {
      const node = storm.pickNode()
      return outage(storm, [node], () => storm.cluster.faults.crashNode(node, { isNoticed: storm.dice.chance(0.5) }))
    },
  },
  powerLoss: {
    weight: 3,
    strike(storm) {
      const nodes = storm.isSevere && storm.dice.chance(0.5) ? someOf(storm, storm.nodes) : [storm.pickNode()]
      return outage(storm, nodes, () => {
        storm.notePowerLoss()
        return storm.cluster.faults.powerLoss(...nodes)
      })
    },
  },
  blackout: { weight: 1, isSevere: true, strike: processRestart('powerLoss') },
  processKill: { weight: 0.5, isSevere: true, strike: processRestart('kill') },
  processStop: { weight: 0.2, isSevere: true, strike: processRestart('graceful') },
  managerRestart: {
    weight: 2,
    strike: (storm) =>
      storm.take(['manager'], async () => {
        const { faults } = storm.cluster
        const { process } = faults
        const hasRestarted = (): Promise<boolean> =>
          faults.restartManager().then(
            () => true,
            (error: unknown) => (tolerate(error), false),
          )
        while (process.isRunning && !(await hasRestarted())) await storm.cluster.world.scheduler.sleep(500)
      }),
  },

  bitRot: {
    weight: 2,
    strike: damage(({ cluster }, node) => {
      if (
        cluster
          .disk(node)
          .files()
          .some(({ usedSize }) => usedSize > 0)
      )
        cluster.faults.rotDisk(node)
    }),
  },
  lostFolder: { weight: 1, strike: damage(({ cluster }, node) => cluster.faults.eraseDisk(node)) },
  failedSync: {
    weight: 1,
    strike(storm) {
      const node = storm.pickNode()
      return storm.claimDamage(node)
        ? failingDisk(storm, node, () => storm.cluster.faults.failNextSync(node))
        : undefined
    },
  },
  fullDisk: {
    weight: 1,
    isSevere: true,
    strike(storm) {
      const node = storm.pickNode()
      return failingDisk(storm, node, () => storm.cluster.faults.fillDisk(node))
    },
  },
  slowDisk: {
    weight: 2,
    strike: (storm) =>
      storm.lasting(
        storm.cluster.faults.slowDisk(storm.pickNode(), storm.dice.spread(2, storm.isSevere ? 2_000 : 200)),
      ),
  },

  isolation: { weight: 3, strike: (storm) => storm.lasting(storm.cluster.faults.isolate(storm.pickNode())) },
  split: {
    weight: 2,
    isSevere: true,
    strike: (storm) => storm.lasting(storm.cluster.faults.isolate(...someOf(storm, allParts(storm)))),
  },
  oneWayCut: {
    weight: 3,
    strike(storm) {
      const [node, others] = [storm.pickNode(), someOf(storm, allParts(storm))]
      const { faults } = storm.cluster
      return storm.lasting(storm.dice.chance(0.5) ? faults.cut(node, others) : faults.cut(others, node))
    },
  },
  /** A primary loses the manager and some other nodes, and goes on with the rest while it is being replaced. */
  rivalPrimary: {
    weight: 2,
    isSevere: true,
    strike: onPartition((storm, { replicas }) => {
      const { cluster, dice } = storm
      const primary = replicas.find(({ role }) => role === 'primary')?.node
      if (primary === undefined) return undefined
      const side = dice.chance(0.7) ? [primary, 'gateway'] : [primary]
      const lost = ['manager', ...storm.nodes.filter((node) => node !== primary && dice.chance(0.5))]
      const undos = [cluster.faults.cut(side, lost), cluster.faults.cut(lost, side)]
      return storm.sleep(cluster.settings.leaseMs * dice.between(1, 5)).then(() => undos.forEach((undo) => undo()))
    }),
  },
  /** Holds up all of a node's messages, so that they arrive when the world has moved on. */
  clog: {
    weight: 2,
    strike(storm) {
      const [node, delayMs] = [storm.pickNode(), storm.dice.spread(10, 3_000)]
      const description = `messages of ${node} take ${Math.round(delayMs)} ms`
      return storm.lasting(
        storm.cluster.faults.filter(description, (from, to) => ((from === node) !== (to === node) ? delayMs : 0)),
      )
    },
  },
  messageLoss: {
    weight: 1,
    isSevere: true,
    strike(storm) {
      const share = storm.dice.between(0.1, 0.5)
      const description = `${Math.round(share * 100)}% of messages are lost`
      return storm.lasting(storm.cluster.faults.filter(description, () => (storm.dice.chance(share) ? 'drop' : 0)))
    },
  },
  pause: {
    weight: 3,
    strike(storm) {
      const part = storm.dice.chance(0.8) ? storm.pickNode() : storm.dice.pick(['manager', 'gateway'])
      return storm.lasting(storm.cluster.faults.pause(part))
    },
  },
  stall: { weight: 0.5, strike: (storm) => storm.lasting(storm.cluster.faults.pause(...allParts(storm))) },

  movePrimary: {
    weight: 4,
    strike: onPartition((storm, { id }) => {
      const to = storm.dice.chance(0.5) ? storm.dice.pick(storm.nodes) : undefined
      return storm.command(`move the primary of ${id} to ${to ?? 'any node'}`, () =>
        storm.cluster.api.movePrimary({ partition: id, to }),
      )
    }),
  },
  moveSecondary: {
    weight: 3,
    strike: onPartition((storm, { id, replicas }) => {
      const from = storm.dice.pick(replicas).node
      return storm.command(`move ${id} off ${from}`, () => storm.cluster.api.moveSecondary({ partition: id, from }))
    }),
  },
  restartReplica: {
    weight: 1,
    strike: onPartition((storm, { id, replicas }, { persisted }) => {
      const fault = { kind: 'restart-replica', partition: id, node: storm.dice.pick(replicas).node } as const
      return persisted
        ? storm.command(`restart ${id} on ${fault.node}`, () => storm.cluster.api.injectFault({ fault }))
        : undefined
    }),
  },
  /** Grows a replica set for a while. */
  resize: {
    weight: 1,
    isSevere: true,
    strike: onPartition((storm, { id }, { name, replicas }) => {
      const app = id.slice(0, id.indexOf('/'))
      const resize = (target: number) => (): Promise<Operation> =>
        storm.cluster.api.updateService({ app, service: name, replicas: { ...replicas, target } })
      if (replicas.target >= storm.nodes.length) return undefined
      const target = replicas.target + 1 + storm.dice.below(storm.nodes.length - replicas.target)
      return storm.commandForAWhile(`give ${name} ${target} replicas`, resize(target), resize(replicas.target))
    }),
  },
  /** Adds a node, and then removes one. */
  replaceNode: {
    weight: 1.5,
    isSevere: true,
    strike: (storm) =>
      storm.take(['nodes'], async () => {
        const { api } = storm.cluster
        const countBefore = storm.stayingNodes.length
        await storm.command('add a node', () => api.addNode({}))
        await storm.linger()
        await storm.observe()
        if (storm.stayingNodes.length <= countBefore) return
        const node = storm.dice.pick(storm.stayingNodes)
        await storm.command(`remove ${node}`, () => api.removeNode({ node }))
        await storm.linger()
      }),
  },
  drain: {
    weight: 1,
    strike(storm) {
      const { api } = storm.cluster
      const node = storm.pickNode()
      return storm.commandForAWhile(
        `drain ${node}`,
        () => api.drainNode({ node }),
        () => api.activateNode({ node }),
      )
    },
  },
} satisfies Record<string, Mishap>

export type ChaosKind = keyof typeof KINDS
export const MISHAPS: Record<ChaosKind, Mishap> = KINDS
