import {
  hasCode,
  RipstopError,
  sleep,
  type ActorListing,
  type ActorTypeView,
  type ActorView,
  type Clock,
  type CollectionInfo,
  type DeadLetter,
  type EntryView,
  type Page,
  type PageInput,
  type PartitionLocks,
} from '@ripstop/core'
import type { ClusterMap } from '../membership/cluster-map.js'
import type { Link } from '../membership/link.js'
import type { Listing } from './page-across.js'

type EntriesInput = { collection: string; prefix?: string } & PageInput

/** What any replica answers from its own copy. */
export interface CopyRequests {
  collections(input: object): CollectionInfo[]
  entries(input: EntriesInput): Page<EntryView>
  entry(input: { collection: string; id: string }): EntryView | null
  exportEntries(input: EntriesInput): Page<string>
  position(input: object): { sequence: number }
  digest(input: object): { sequence: number; rows: number; digest: string }
}

/** What only a primary answers. */
export interface PrimaryRequests {
  transfer(input: { sender: string; messages: [order: string, message: string][] }): void
  subscribe(input: { actor: string }): void
  locks(input: object): Omit<PartitionLocks, 'partition'>
  abortTransaction(input: { transaction: number }): void
  actors(input: { prefix?: string } & PageInput): Page<ActorListing>
  actorActivity(input: {
    limit: number
  }): Pick<ActorTypeView, 'busiest' | 'feed'> & { node: string; active: number; queued: number }
  actor(input: { actor: string }): ActorView
  deactivateActor(input: { actor: string }): void
  deadLetters(input: PageInput): Page<DeadLetter>
  resolveDeadLetter(input: { id: string; action: 'retry' | 'drop' }): void
  /** Stops writes, and takes a snapshot once those under way have committed. */
  holdForBackup(input: { backup: string }): { node: string; epoch: number; sequence: number; rows: number }
  /** Lets writes go on. Fails if the hold had lapsed. */
  releaseBackup(input: { backup: string }): void
}

export type ReplicaRequests = CopyRequests & PrimaryRequests
type InputOf<Method extends keyof ReplicaRequests> = Parameters<ReplicaRequests[Method]>[0]
type ResultOf<Method extends keyof ReplicaRequests> = ReturnType<ReplicaRequests[Method]>

export interface ReplicaRequest {
  replica: number
  method: keyof ReplicaRequests
  input: unknown
}

/** One question for many replicas of one node. */
export interface Survey {
  replicas: [partition: string, replica: number][]
  method: keyof ReplicaRequests
  input: object
  /** For a method that gives a page: the node stops once its pages hold this many items in all. */
  maxItems?: number
}

const RETRY_MS = 20
/** A view of many partitions leaves out a node that is slow to answer, rather than wait for it. */
const SURVEY_TIMEOUT_MS = 1_000
const DEFAULT_TIMEOUT_MS = 10_000

/** Asks a partition's replicas things other than calls. */
export class Requests {
  constructor(
    private readonly link: Link,
    private readonly map: ClusterMap,
    private readonly clock: Clock,
  ) {}

  /** Follows the primary through failovers. */
  async askPrimary<Method extends keyof ReplicaRequests>(
    partition: string,
    method: Method,
    input: InputOf<Method>,
    timeoutMs = DEFAULT_TIMEOUT_MS,
  ): Promise<ResultOf<Method>> {
    const deadline = this.clock.monotonic() + timeoutMs
    for (let waitMs = RETRY_MS; ; waitMs = Math.min(waitMs * 2, 10 * RETRY_MS)) {
      const { primary, epoch, uid } = this.map.requirePartition(partition)
      const isStale = (): boolean =>
        this.map.partitions.get(partition)?.epoch !== epoch || this.map.partitions.get(partition)?.uid !== uid
      try {
        const request: ReplicaRequest | undefined = primary && { replica: primary.id, method, input }
        if (primary)
          return (await this.link.ask(primary.node, 'replica', request, {
            timeoutMs: deadline - this.clock.monotonic(),
            isStale,
          })) as ResultOf<Method>
      } catch (error) {
        if (!hasCode(error, 'notPrimary', 'unavailable')) throw error
      }
      if (this.clock.monotonic() + waitMs >= deadline) {
        throw new RipstopError(
          'unavailable',
          `${partition} had no primary that answered within ${timeoutMs} ms. \`ripstop status\` says what it waits for`,
        )
      }
      await sleep(this.clock, waitMs)
    }
  }

  /** Asks many primaries with one request to each node. The answers, by partition, lack any that is failing over. */
  async survey<Method extends keyof PrimaryRequests>(
    partitions: string[],
    method: Method,
    input: InputOf<Method>,
    maxItems?: number,
  ): Promise<Map<string, ResultOf<Method>>> {
    const byNode = new Map<string, Survey>()
    for (const partition of partitions) {
      const primary = this.map.partitions.get(partition)?.primary
      if (!primary) continue
      const survey = byNode.get(primary.node) ?? { replicas: [], method, input, maxItems }
      survey.replicas.push([partition, primary.id])
      byNode.set(primary.node, survey)
    }
    const asked = Array.from(byNode, ([node, survey]) =>
      this.link.ask(node, 'survey', survey, { timeoutMs: SURVEY_TIMEOUT_MS }).catch(() => []),
    )
    return new Map((await Promise.all(asked)).flat() as [string, ResultOf<Method>][])
  }

  /** For `pageAcross`. */
  listing<Method extends 'actors' | 'deadLetters'>(
    method: Method,
    filter: InputOf<Method>,
  ): Listing<ResultOf<Method>['items'][number]> {
    return {
      read: (partition, page) => this.askPrimary(partition, method, { ...filter, ...page }),
      survey: (partitions, maxItems) => this.survey(partitions, method, filter, maxItems),
    }
  }

  /** The replica on `node`, or else the primary. */
  async askCopy<Method extends keyof CopyRequests>(
    partition: string,
    node: string | undefined,
    method: Method,
    input: InputOf<Method>,
    timeoutMs?: number,
  ): Promise<ResultOf<Method>> {
    if (node === undefined) return this.askPrimary(partition, method, input, timeoutMs)
    const { learners, members } = this.map.requirePartition(partition)
    const replica = [...learners, ...members].find((candidate) => candidate.node === node)
    if (!replica) throw new RipstopError('notFound', `${partition} has no replica on ${node}`)
    const request: ReplicaRequest = { replica: replica.id, method, input }
    return (await this.link.ask(node, 'replica', request, { timeoutMs })) as ResultOf<Method>
  }
}
