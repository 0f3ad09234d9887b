import { RipstopError } from '@ripstop/core'
import { ActorExecutor } from '../actors/actor-executor.js'
import { listActors, viewActor } from '../inspection/actors.js'
import { digestOf, exportEntries, findEntry, listCollections, listEntries } from '../inspection/collections.js'
import { listDeadLetters } from '../inspection/dead-letters.js'
import type { ReplicaRequests } from '../routing/requests.js'
import type { Primary } from '../services/primary.js'
import type { BackupCuts } from './backup-cuts.js'
import type { StatefulReplica } from './stateful-replica.js'

export type RequestHandlers = {
  [Method in keyof ReplicaRequests]: (
    input: Parameters<ReplicaRequests[Method]>[0],
  ) => ReturnType<ReplicaRequests[Method]> | Promise<ReturnType<ReplicaRequests[Method]>>
}

/** What a replica answers besides calls. `from` is the asker's address. */
export function handlersOf(replica: StatefulReplica, from: string, backups: BackupCuts): RequestHandlers {
  const { host, log, record } = replica
  const { store } = host
  const notServing = (): RipstopError => new RipstopError('notPrimary', `${record.id} is not serving on ${host.node}`)
  const primary = (): Primary => {
    if (replica.primary?.isWritable) return replica.primary
    throw notServing()
  }
  const actors = (): ActorExecutor => {
    const { executor } = primary()
    if (executor instanceof ActorExecutor) return executor
    throw notServing()
  }
  return {
    collections: () => listCollections(store),
    entries: (input) => listEntries(host, input),
    entry: ({ collection, id }) => findEntry(host, collection, id),
    exportEntries: (input) => exportEntries(host, input),
    position: () => ({ sequence: log.appliedSequence }),
    digest: async () => ({ sequence: log.appliedSequence, ...(await digestOf(store, host.clock)) }),

    transfer: ({ sender, messages }) => primary().inbox.accept(sender, messages),
    subscribe: ({ actor }) => actors().subscribers.add(actor, from),
    locks: () => primary().transactions.view(),
    abortTransaction: ({ transaction }) => primary().transactions.abort(transaction),
    actors: async (page) => {
      const executor = actors()
      // An actor that was only read has replied before the record that it exists has committed.
      await executor.primary.writer.latest.settled()
      return listActors(executor, page)
    },
    actorActivity: ({ limit }) => {
      const { activity, activator, queued } = actors()
      return { ...activity.view(limit), node: host.node, active: activator.active, queued }
    },
    actor: ({ actor }) => viewActor(actors(), actor),
    deactivateActor: async ({ actor }) => {
      const executor = actors()
      const activation = executor.activations.get(actor)
      if (activation) await executor.activator.deactivate(activation, () => true)
    },
    deadLetters: (page) => listDeadLetters(host, page),
    resolveDeadLetter: ({ id, action }) => primary().deadLetters.resolve(id, action),
    holdForBackup: ({ backup }) => backups.hold(backup, replica, primary()),
    releaseBackup: ({ backup }) => backups.release(backup, record.id),
  }
}
