import { setTimeout as delay } from 'node:timers/promises'
import { messageOf } from '@ripstop/core'
import type { Database } from '../database/database.js'
import { lostWrites } from '../database/durability.js'
import type { Session, Statement } from '../database/session.js'
import { type LeaseRow, nextNumber } from './manager-lease.js'

export const POLL_MS = 100
const RECHECK_EVERY_POLLS = 10
const POLL_DEADLINE_MS = 2_000

export interface NodeAddress {
  name: string
  incarnation: number
  host: string
  port: number
  /** The latest term whose manager it could not reach. */
  unreachable_term?: number | null
}

const POLL: Statement = {
  name: 'directory',
  text: `
    select term, holder, lease_ms as "leaseMs", renewals, revision, admin_token_hash as "adminTokenHash",
      case when revision <> $1 then (select coalesce(json_agg(nodes), '[]') from ripstop.nodes) end as nodes
    from ripstop.manager, ripstop.cluster`,
}

const JOIN = `
  with noted as (update ripstop.cluster set revision = revision + 1)
  insert into ripstop.nodes as n (name, incarnation, host, port) values ($1, ${nextNumber('0')}, $2, $3)
  on conflict (name) do update set incarnation = ${nextNumber('n.incarnation')}, host = $2, port = $3
  returning incarnation`

const COMPLAIN = `
  with noted as (update ripstop.cluster set revision = revision + 1)
  update ripstop.nodes set unreachable_term = $2 where name = $1`

interface Poll extends LeaseRow {
  revision: number
  adminTokenHash: string | null
  nodes: NodeAddress[] | null
}

/** Where the nodes are and which is the manager, as the database last said. It stays usable while that is away. */
export class Directory {
  nodes = new Map<string, NodeAddress>()
  lease?: LeaseRow
  adminTokenHash?: string
  /** Why the database cannot be used, and since when. */
  trouble?: { message: string; since: number }
  private readonly session: Session
  private revision = -1
  /** On the monotonic clock: the span in which every poll showed the lease as it is now. */
  private unchanged?: { from: number; to: number }
  private renewalSeenAt = -Infinity
  private waiters: (() => void)[] = []

  constructor(private readonly database: Database) {
    this.session = database.session('directory')
  }

  /** The lease's holder is at work, as far as this process has seen. */
  get isLeaseRenewed(): boolean {
    return Boolean(this.lease?.holder) && performance.now() - this.renewalSeenAt < (this.lease?.leaseMs ?? 0)
  }

  /** Gives the node's new incarnation. */
  async join(name: string, host: string, port: number): Promise<number> {
    const [row] = await this.session.query<NodeAddress>(JOIN, [name, host, port])
    return (row as NodeAddress).incarnation
  }

  /** Tells the manager of `term`, through the database, that the node is alive and cannot reach it. */
  async complain(name: string, term: number): Promise<void> {
    await this.session.query(COMPLAIN, [name, term])
  }

  async setAdminTokenHash(hash: string): Promise<void> {
    await this.session.query('update ripstop.cluster set admin_token_hash = $1', [hash])
    this.adminTokenHash = hash
  }

  async refresh(): Promise<void> {
    const sentAt = performance.now()
    const [row] = await this.session.query<Poll>(POLL, [this.revision], POLL_DEADLINE_MS)
    const { revision, adminTokenHash, nodes, ...lease } = row as Poll
    const isSame = lease.term === this.lease?.term && lease.renewals === this.lease.renewals
    // From the first answer to the latest question, so that a slow poll never lengthens it.
    this.unchanged = { from: (isSame ? this.unchanged?.from : undefined) ?? performance.now(), to: sentAt }
    if (this.lease && !isSame) this.renewalSeenAt = performance.now()
    this.lease = lease
    this.revision = revision
    this.adminTokenHash = adminTokenHash ?? undefined
    if (nodes) this.nodes = new Map(nodes.map((node) => [node.name, node]))
  }

  /** Polls until the database is closed. `followedTerm` gives the term of the manager that this process obeys. */
  async watch(followedTerm: () => number, onPoll: () => void): Promise<void> {
    for (let polls = 1; !this.database.isClosed; polls++) {
      const term = followedTerm()
      try {
        if (polls % RECHECK_EVERY_POLLS === 0) await this.database.recheck(this.session)
        await this.refresh()
        this.trouble = undefined
      } catch (error) {
        this.trouble = { message: messageOf(error), since: this.trouble?.since ?? Date.now() }
        // The manager could not renew either, so it gets a whole lease once the database is back.
        this.unchanged = undefined
      }
      if (!this.trouble && (this.lease?.term ?? 0) < term) throw lostWrites("the cluster's metadata")
      if (!this.database.isClosed) onPoll()
      for (const wake of this.waiters.splice(0)) wake()
      await delay(POLL_MS)
    }
  }

  /** Resolves after the next poll, or in about the time between two. */
  nextPoll(): Promise<void> {
    return Promise.race([new Promise<void>((resolve) => this.waiters.push(resolve)), delay(2 * POLL_MS)])
  }

  /** The lease's row, if it is free to take. */
  vacancy(leaseMs: number): LeaseRow | undefined {
    const { lease, unchanged } = this
    if (!lease || !unchanged) return undefined
    // A manager waits out its predecessor's grants by its own lease time, so longer ones must be over before it starts.
    const waitMs = (lease.holder === null ? 0 : lease.leaseMs) + Math.max(0, lease.leaseMs - leaseMs) * 2
    return Math.max(0, unchanged.to - unchanged.from) >= waitMs ? lease : undefined
  }
}
