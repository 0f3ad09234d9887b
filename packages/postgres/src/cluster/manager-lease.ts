import { lostWrites } from '../database/durability.js'
import type { Session, Statement } from '../database/session.js'

/** The lease's row, as a candidate sees it. */
export interface LeaseRow {
  term: number
  /** Null once it has been given up. */
  holder: string | null
  leaseMs: number
  renewals: number
}

// Terms and incarnations are at least the time in seconds, so that they also grow across a restore of the database.
export const nextNumber = (last: string): string => `greatest(${last} + 1, extract(epoch from now())::bigint)`

const ACQUIRE = `
  update ripstop.manager set term = ${nextNumber('term')}, holder = $1, lease_ms = $2, renewals = 0, writes = 0
  where term = $3 and renewals = $4 returning term`

const RENEW: Statement = {
  name: 'renew',
  text: 'update ripstop.manager set renewals = renewals + 1 where term = $1 and holder is not null returning writes',
}

const RELEASE = 'update ripstop.manager set holder = null where term = $1'

/**
 * One term as the manager. No two clocks are ever compared: the holder times its lease from before it sends a renewal,
 * and a candidate takes over only after it has itself watched the row stand still for that long.
 */
export class ManagerLease {
  /** The number of the latest write to the metadata that was acknowledged. */
  writes = 0
  private endsAt: number

  /** Undefined if the row has changed since it was seen. */
  static async acquire(
    session: Session,
    holder: string,
    leaseMs: number,
    seen: Pick<LeaseRow, 'term' | 'renewals'>,
  ): Promise<ManagerLease | undefined> {
    const sentAt = performance.now()
    const [row] = await session.query<{ term: number }>(ACQUIRE, [holder, leaseMs, seen.term, seen.renewals])
    return row && new ManagerLease(session, row.term, leaseMs, sentAt)
  }

  private constructor(
    private readonly session: Session,
    readonly term: number,
    private readonly leaseMs: number,
    sentAt: number,
  ) {
    this.endsAt = sentAt + leaseMs
  }

  /** While this holds, there is no later manager. */
  isValid(): boolean {
    return performance.now() < this.endsAt
  }

  /** False if another has taken over. A lease that lapsed while the database was away can be renewed. */
  async renew(): Promise<boolean> {
    const sentAt = performance.now()
    const { writes } = this
    const [row] = await this.session.query<{ writes: number }>(RENEW, [this.term])
    if (row && row.writes < writes) throw lostWrites("the cluster's metadata")
    if (row) this.endsAt = sentAt + this.leaseMs
    return row !== undefined
  }

  /** Lets a successor start without waiting. */
  async release(): Promise<void> {
    this.endsAt = -Infinity
    await this.session.query(RELEASE, [this.term])
  }
}
