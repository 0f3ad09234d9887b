import { hash } from 'node:crypto'
import {
  decodeError,
  repeat,
  type ActorId,
  type ActorListing,
  type Page,
  type PageInput,
  type Settings,
  type TokenInfo,
} from '@ripstop/core'
import type { Environment } from '../environment.js'
import { Member } from '../membership/member.js'
import type { Change } from '../membership/records.js'
import { findDestination, findTarget } from './directory.js'
import type { ActorEvent, CallOutcome, CallRequest, Front } from './front.js'
import type { EventMessage } from './messages.js'
import { pageAcross } from './page-across.js'
import { Router } from './router.js'

export const SUBSCRIPTION_RENEWAL_MS = 5_000
const ROOT_TOKEN: TokenInfo = { id: 'root', scope: 'admin', label: 'The admin token', createdAt: 0 }

export function hashToken(token: string): string {
  return hash('sha256', token)
}

interface Subscription {
  partition: string
  actor: string
  listeners: Set<(event: ActorEvent) => void>
  last: { epoch: number; number: number }
}

/** The way in for callers outside the cluster. It is no node, so it outlives any of them. */
export class ClusterFront implements Front {
  readonly member: Member
  private readonly router: Router
  private readonly subscriptions = new Map<string, Subscription>()
  private readonly knownTokens = new Map<string, TokenInfo>()
  private rootHash: string | undefined

  constructor(
    environment: Environment,
    readonly settings: Settings,
    { name, incarnation, adminToken }: { name: string; incarnation: number; adminToken?: string },
  ) {
    this.rootHash = adminToken === undefined ? undefined : hashToken(adminToken)
    this.member = new Member(environment, settings, name, incarnation)
    this.router = new Router(environment, this.member, settings)
    this.member.link.on<EventMessage>('actorEvent', (_from, message) => this.deliver(message))
    this.member.watch((changes) => this.follow(changes))
    repeat(environment.clock, SUBSCRIPTION_RENEWAL_MS, () => this.renew(() => true))
  }

  isReady(): boolean {
    return this.member.hasMap
  }

  /** Where the admin token is another process's, only its hash is known here. */
  setAdminTokenHash(hashed: string | undefined): void {
    if (hashed !== this.rootHash) this.knownTokens.clear()
    this.rootHash = hashed
  }

  authenticate(token: string): TokenInfo | undefined {
    const known = this.knownTokens.get(token)
    if (known) return known
    const hashed = hashToken(token)
    const record =
      hashed === this.rootHash
        ? ROOT_TOKEN
        : [...this.member.map.tokens.values()].find((candidate) => candidate.hash === hashed)
    if (!record) return undefined
    const info = { id: record.id, scope: record.scope, label: record.label, createdAt: record.createdAt }
    this.knownTokens.set(token, info)
    return info
  }

  call(request: CallRequest, done: (outcome: CallOutcome) => void): void {
    this.router.call(request, done)
  }

  deleteActor(app: string, type: string, id: ActorId): Promise<void> {
    return new Promise((resolve, reject) => {
      const request: CallRequest = { app, kind: 'actor', target: type, key: id, method: '', args: '[]' }
      this.router.call(
        request,
        (outcome) => (outcome.isOk ? resolve() : reject(decodeError(outcome.error))),
        undefined,
        true,
      )
    })
  }

  async listActors(app: string, type: string, page: PageInput & { prefix?: string }): Promise<Page<ActorListing>> {
    const { partitionIds } = findTarget(this.member.map, app, 'actor', type)
    return pageAcross(partitionIds, page, this.router.requests.listing('actors', { prefix: page.prefix }))
  }

  async subscribe(app: string, type: string, id: ActorId, listener: (event: ActorEvent) => void): Promise<() => void> {
    const { partition, actor = '' } = findDestination(this.member.map, { app, kind: 'actor', target: type, key: id })
    const key = `${partition}\0${actor}`
    const subscription = this.subscriptions.get(key) ?? {
      partition,
      actor,
      listeners: new Set(),
      last: { epoch: 0, number: 0 },
    }
    this.subscriptions.set(key, subscription)
    subscription.listeners.add(listener)
    const end = (): void => {
      if (subscription.listeners.delete(listener) && subscription.listeners.size === 0) this.subscriptions.delete(key)
    }
    try {
      await this.router.requests.askPrimary(partition, 'subscribe', { actor })
    } catch (error) {
      end()
      throw error
    }
    return end
  }

  stop(): void {
    this.router.stop()
  }

  private deliver({ partition, actor, epoch, number, event, payload }: EventMessage): void {
    const subscription = this.subscriptions.get(`${partition}\0${actor}`)
    if (!subscription || (epoch === subscription.last.epoch && number <= subscription.last.number)) return
    subscription.last = { epoch, number }
    for (const listener of subscription.listeners) listener({ event, payload })
  }

  private follow(changes: Change[]): void {
    if (changes.some(([table]) => table === 'tokens')) this.knownTokens.clear()
    if (this.subscriptions.size === 0) return
    const led = new Set(
      changes.flatMap(([table, id, record]) => (table === 'partitions' && record?.primary ? [id] : [])),
    )
    this.renew((partition) => led.has(partition))
  }

  private renew(isDue: (partition: string) => boolean): void {
    for (const { partition, actor } of this.subscriptions.values()) {
      // Events are best effort, and the next renewal tries again.
      if (isDue(partition))
        this.router.requests
          .askPrimary(partition, 'subscribe', { actor }, SUBSCRIPTION_RENEWAL_MS)
          .catch(() => undefined)
    }
  }
}
