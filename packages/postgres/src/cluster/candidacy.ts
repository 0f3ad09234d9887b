import { setTimeout as delay } from 'node:timers/promises'
import { hasCode } from '@ripstop/core'
import type { Database } from '../database/database.js'
import type { Session } from '../database/session.js'
import { type Directory, POLL_MS } from './directory.js'
import { ManagerLease } from './manager-lease.js'

const RENEWALS_PER_LEASE = 5

/** A manager at work under one lease. */
export interface Office {
  onRenewal(): void
  /** More nodes are cut off from it than are with it, so one of them should have the lease. */
  isOutnumbered(): boolean
  /** Takes effect at once. */
  end(): void
}

export interface CandidacyOptions {
  name: string
  leaseMs: number
  onElected(lease: ManagerLease): Office
  fail(error: unknown): void
}

/** Makes this node the manager whenever there is none, and keeps it so for as long as it can. */
export class Candidacy {
  private readonly session: Session
  private readonly running: Promise<void>
  private isWithdrawn = false

  constructor(
    private readonly database: Database,
    private readonly directory: Directory,
    private readonly options: CandidacyOptions,
  ) {
    this.session = database.session('lease')
    this.running = this.run().catch((error: unknown) => options.fail(error))
  }

  /** Ends this node's manager, if it has one, and stands no more. */
  withdraw(): Promise<void> {
    this.isWithdrawn = true
    return this.running
  }

  private get isStanding(): boolean {
    return !this.isWithdrawn && !this.database.isClosed
  }

  private async run(): Promise<void> {
    const { name, leaseMs } = this.options
    while (this.isStanding) {
      const vacancy = this.directory.vacancy(leaseMs)
      const lease = vacancy && (await ManagerLease.acquire(this.session, name, leaseMs, vacancy).catch(() => undefined))
      if (lease) {
        await this.hold(lease)
        // If it gave the lease up, another node is to have it.
        if (this.isStanding) await delay(leaseMs)
      }
      await this.directory.nextPoll()
    }
  }

  private async hold(lease: ManagerLease): Promise<void> {
    const office = this.options.onElected(lease)
    try {
      let waitMs = 0
      // A failed renewal changes nothing but the lease: the database may be away from every candidate.
      while (this.isStanding && (this.directory.lease?.term ?? 0) <= lease.term && !office.isOutnumbered()) {
        await delay(waitMs)
        waitMs = this.options.leaseMs / RENEWALS_PER_LEASE
        try {
          if (!(await lease.renew())) return
          office.onRenewal()
        } catch (error) {
          if (hasCode(error, 'damaged')) throw error
          waitMs = Math.min(waitMs, POLL_MS)
        }
      }
    } finally {
      office.end()
    }
    // If this fails, the lease runs out instead.
    await lease.release().catch(() => undefined)
  }
}
