import {
  messageOf,
  RipstopError,
  toPlainJson,
  type ActorAddress,
  type CallResult,
  type ClusterApi,
  type ReplicaComparison,
} from '@ripstop/core'
import { ON_ITS_OWN, viewValue } from '../../inspection/value-view.js'
import type { PartitionRecord } from '../../membership/records.js'
import { findDestination, findTarget, parseActorId } from '../../routing/directory.js'
import type { CallOutcome, Front } from '../../routing/front.js'
import { decodeArguments } from '../../routing/identity.js'
import { checkSize } from '../../state/state-host.js'
import type { ManagerContext } from '../context.js'
import { quorumShortfall } from '../partitions/quorum.js'
import { glance, pageAroundStuck } from './many-partitions.js'
import { requireStateful } from './moves.js'

const DIGEST_TIMEOUT_MS = 60_000
const SHOWN_BUSIEST = 10
const SHOWN_FEED = 50

type InspectionApi = Pick<
  ClusterApi,
  | 'collections'
  | 'entries'
  | 'entry'
  | 'exportEntries'
  | 'compareReplicas'
  | 'locks'
  | 'abortTransaction'
  | 'actorType'
  | 'actors'
  | 'actor'
  | 'deactivateActor'
  | 'deleteActor'
  | 'deadLetters'
  | 'resolveDeadLetter'
  | 'call'
>

/** What the manager only passes on to replicas. */
export function inspectionCommands(context: ManagerContext, front: Front): InspectionApi {
  const { map, view, requests, clock, settings } = context
  const stateful = (partition: string, node?: string): string => {
    if (node !== undefined || !quorumShortfall(view, requireStateful(context, partition)))
      return requireStateful(context, partition).id
    throw new RipstopError(
      'notPrimary',
      `${partition} is in quorum loss, so it has no primary. Name a node to read the copy that is left there`,
    )
  }
  const partitionsOf = (app: string | undefined): PartitionRecord[] =>
    app === undefined ? [...map.partitions.values()] : map.partitionsOf(map.requireApp(app).name)
  const locate = ({ app, type, id, idKind }: ActorAddress): [partition: string, input: { actor: string }] => {
    const { partition, actor = '' } = findDestination(map, {
      app,
      kind: 'actor',
      target: type,
      key: parseActorId(id, idKind),
    })
    return [partition, { actor }]
  }
  return {
    collections: async ({ partition, node }) => requests.askCopy(stateful(partition, node), node, 'collections', {}),
    entries: async ({ partition, node, ...input }) =>
      requests.askCopy(stateful(partition, node), node, 'entries', input),
    entry: async ({ partition, node, ...input }) => requests.askCopy(stateful(partition, node), node, 'entry', input),
    exportEntries: async ({ partition, node, ...input }) =>
      requests.askCopy(stateful(partition, node), node, 'exportEntries', input),
    compareReplicas: async ({ partition }) => compareReplicas(context, requireStateful(context, partition)),
    async locks({ app, partition }) {
      const records = partition === undefined ? partitionsOf(app) : [map.requirePartition(partition)]
      const services = records.filter((record) => view.serviceOf(record).kind === 'stateful')
      const all = await glance(context, services, (ids) => requests.survey(ids, 'locks', {}))
      return all.filter(
        ({ transactions, hotKeys, deadlocks }) => transactions.length + hotKeys.length + deadlocks.length > 0,
      )
    },
    abortTransaction: async ({ partition, transaction }) =>
      requests.askPrimary(stateful(partition), 'abortTransaction', { transaction }),

    async actorType({ app, type }) {
      findTarget(map, app, 'actor', type)
      const records = map.partitionsOf(app, type).sort((a, b) => a.index - b.index)
      // Ids spread evenly, so of many partitions each has few of the entries that are shown.
      const limit = Math.ceil((4 * SHOWN_FEED) / records.length) + 1
      const all = await glance(context, records, (ids) => requests.survey(ids, 'actorActivity', { limit }))
      return {
        partitions: all.map(({ partition, node, active, queued }) => ({ partition, node, active, queued })),
        busiest: all
          .flatMap(({ busiest }) => busiest)
          .sort((a, b) => b.turns - a.turns)
          .slice(0, SHOWN_BUSIEST),
        feed: all
          .flatMap(({ feed }) => feed.toReversed())
          .sort((a, b) => b.at - a.at)
          .slice(0, SHOWN_FEED),
      }
    },
    async actors({ app, type, prefix, ...page }) {
      const { partitionIds } = findTarget(map, app, 'actor', type)
      return pageAroundStuck(context, partitionIds, page, requests.listing('actors', { prefix }))
    },
    async actor(address) {
      const [partition, input] = locate(address)
      return requests.askPrimary(partition, 'actor', input)
    },
    async deactivateActor(address) {
      const [partition, input] = locate(address)
      await requests.askPrimary(partition, 'deactivateActor', input, settings.callTimeoutMs)
    },
    deleteActor: async ({ app, type, id, idKind }) => front.deleteActor(app, type, parseActorId(id, idKind)),

    async deadLetters({ app, ...page }) {
      const ids = partitionsOf(app).flatMap((record) =>
        view.serviceOf(record).kind === 'stateless' ? [] : [record.id],
      )
      return pageAroundStuck(context, ids, page, requests.listing('deadLetters', {}))
    },
    resolveDeadLetter: async ({ partition, ...input }) =>
      requests.askPrimary(stateful(partition), 'resolveDeadLetter', input),

    async call({ app, target, method, args = '[]', id, idKind, key, idempotencyKey }): Promise<CallResult> {
      const kind = map.requireService(app, target).kind === 'actor' ? 'actor' : 'service'
      const list = args.trim() || '[]'
      checkSize(list, 'The list of arguments', settings, 'maxRequestBytes')
      decodeArguments(list)
      if (kind === 'actor' && id === undefined && key === undefined) {
        throw new RipstopError('invalidArgument', `${target} is an actor type, so the call needs an actor's id (--id)`)
      }
      const address = kind === 'actor' ? parseActorId(id ?? key ?? '', idKind) : (key ?? id)
      const startedAt = clock.monotonic()
      const outcome = await new Promise<CallOutcome>((done) =>
        front.call({ app, kind, target, key: address, method, args: list, idempotencyKey }, done),
      )
      const durationMs = clock.monotonic() - startedAt
      if (!outcome.isOk) return { ...outcome, durationMs }
      return { isOk: true, json: toPlainJson(outcome.value), value: viewValue(outcome.value, ON_ITS_OWN), durationMs }
    },
  }
}

async function compareReplicas(
  { view, requests }: ManagerContext,
  record: PartitionRecord,
): Promise<ReplicaComparison> {
  const asked = record.members.map(async (member): Promise<ReplicaComparison['replicas'][number]> => {
    const about = { node: member.node, role: view.reportOf(member)?.role ?? 'none' }
    if (!view.isLive(record, member)) return { ...about, error: 'It is down' }
    try {
      return { ...about, ...(await requests.askCopy(record.id, member.node, 'digest', {}, DIGEST_TIMEOUT_MS)) }
    } catch (error) {
      return { ...about, error: messageOf(error) }
    }
  })
  const replicas = await Promise.all(asked)
  const isConsistent = replicas.every((a) => replicas.every((b) => a.sequence !== b.sequence || a.digest === b.digest))
  return { isConsistent, replicas }
}
