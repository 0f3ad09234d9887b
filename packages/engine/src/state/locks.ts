import {
  ChurnMap,
  RipstopError,
  type Clock,
  type DeadlockView,
  type LockMode,
  type LockWait,
  type Timer,
} from '@ripstop/core'

/** A transaction, as the locks see it. */
export interface Locker {
  readonly id: number
  /** Kept across retries. The youngest in a deadlock gives way, so every transaction wins in the end. */
  readonly birth: number
  readonly origin: string
  /** The call or hook that it belongs to. */
  readonly owner: object
  readonly held: Lock[]
  waiting?: LockRequest
}

export interface Lock {
  readonly collection: string
  readonly key: string
  /** At most one transaction holds more than a shared lock. */
  owner?: Locker
  isExclusive: boolean
  sharers?: Set<Locker>
  queue?: LockRequest[]
}

export interface LockRequest {
  readonly locker: Locker
  readonly lock: Lock
  readonly mode: LockMode
  /** It holds the lock in a weaker mode, so it goes ahead of those who hold nothing. */
  readonly isUpgrade: boolean
  readonly since: number
  finish(error?: unknown): void
}

export interface LockObserver {
  describeKey(key: string): string
  onWait(lock: Lock): void
  onTimeout(): void
  onDeadlock(deadlock: DeadlockView, message: string): void
}

/** Shared, update and exclusive locks on keys, present or absent, granted in order of arrival. */
export class LockTable {
  private readonly collections = new Map<string, ChurnMap<string, Lock>>()
  private readonly requests = new Set<LockRequest>()

  constructor(
    private readonly clock: Clock,
    private readonly observer: LockObserver,
  ) {}

  tryAcquire(locker: Locker, collection: string, key: string, mode: LockMode): boolean {
    const lock = this.lockOf(collection, key)
    const isHolder = holds(lock, locker)
    if (isHolder && mode === 'shared') return true
    if ((!isHolder && lock.queue?.length) || !isCompatible(lock, locker, mode)) return false
    grant(lock, locker, mode)
    return true
  }

  /** For when `tryAcquire` has just failed. */
  wait(
    locker: Locker,
    collection: string,
    key: string,
    mode: LockMode,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted()
      const lock = this.lockOf(collection, key)
      const onAbort = (): void => this.refuse(request, signal?.reason)
      const timer: Timer = this.clock.setTimer(timeoutMs, () => {
        this.observer.onTimeout()
        this.refuse(request, this.timeoutError(request, timeoutMs))
      })
      const request: LockRequest = {
        locker,
        lock,
        mode,
        isUpgrade: holds(lock, locker),
        since: this.clock.now(),
        finish: (error) => {
          timer.cancel()
          signal?.removeEventListener('abort', onAbort)
          this.requests.delete(request)
          locker.waiting = undefined
          if (error === undefined) resolve()
          else reject(error)
        },
      }
      signal?.addEventListener('abort', onAbort)
      lock.queue ??= []
      if (request.isUpgrade) lock.queue.unshift(request)
      else lock.queue.push(request)
      locker.waiting = request
      this.requests.add(request)
      this.observer.onWait(lock)
      this.breakCycles(locker)
    })
  }

  /** Also ends its wait, if any, with `reason`. */
  releaseAll(locker: Locker, reason?: unknown): void {
    if (locker.waiting) this.refuse(locker.waiting, reason)
    for (const lock of locker.held) {
      lock.sharers?.delete(locker)
      if (lock.owner === locker) {
        lock.owner = undefined
        lock.isExclusive = false
      }
      this.serveQueue(lock)
    }
    locker.held.length = 0
  }

  waits(limit: number): LockWait[] {
    return [...this.requests].slice(0, limit).map((request) => {
      const { locker, lock, mode, since } = request
      const earlier = lock.queue?.[lock.queue.indexOf(request) - 1]
      const blockers = blockersOf(request).map((holder) => ({
        transaction: holder.id,
        mode: modeHeld(lock, holder),
        isQueued: false,
      }))
      if (earlier) blockers.push({ transaction: earlier.locker.id, mode: earlier.mode, isQueued: true })
      return { waiter: locker.id, collection: lock.collection, key: this.keyOf(lock), mode, since, blockers }
    })
  }

  private lockOf(collection: string, key: string): Lock {
    let locks = this.collections.get(collection)
    if (!locks) this.collections.set(collection, (locks = new ChurnMap()))
    let lock = locks.get(key)
    if (!lock)
      locks.set(
        key,
        (lock = { collection, key, owner: undefined, isExclusive: false, sharers: undefined, queue: undefined }),
      )
    return lock
  }

  private refuse(request: LockRequest, error: unknown): void {
    const { lock } = request
    lock.queue?.splice(lock.queue.indexOf(request), 1)
    request.finish(error)
    this.serveQueue(lock)
  }

  private serveQueue(lock: Lock): void {
    const { queue } = lock
    for (let at = 0; queue && at < queue.length;) {
      const request = queue[at] as LockRequest
      if (at > 0 && !request.isUpgrade) break
      if (isCompatible(lock, request.locker, request.mode)) {
        if (at === 0) queue.shift()
        else queue.splice(at, 1)
        grant(lock, request.locker, request.mode)
        request.finish()
      } else at++
    }
    if (!lock.owner && !lock.sharers?.size && !queue?.length) this.collections.get(lock.collection)?.delete(lock.key)
  }

  /** Only a new wait can close a cycle, so every cycle runs through `start`. */
  private breakCycles(start: Locker): void {
    for (let cycle = findCycle(start); cycle; cycle = findCycle(start)) {
      const victim = cycle.reduce((youngest, request) =>
        request.locker.birth > youngest.locker.birth ? request : youngest,
      )
      const steps = cycle.map(({ locker, lock, mode }) => ({
        transaction: locker.id,
        origin: locker.origin,
        collection: lock.collection,
        key: this.keyOf(lock),
        mode,
      }))
      const story = cycle.map((request, index) => {
        const holder = (cycle[(index + 1) % cycle.length] as LockRequest).locker
        return `${nameOf(request.locker)} waits for ${this.describe(request)}, held by ${nameOf(holder)}`
      })
      const message = `Deadlock: ${story.join('; ')}. Transaction ${victim.locker.id} gives way`
      this.observer.onDeadlock({ at: this.clock.now(), victim: victim.locker.id, cycle: steps }, message)
      this.refuse(victim, new RipstopError('deadlock', message))
    }
  }

  private timeoutError(request: LockRequest, timeoutMs: number): RipstopError {
    const { locker, lock } = request
    const holders = blockersOf(request)
    const names = holders.slice(0, 3).map((holder) => `${nameOf(holder)} as ${modeHeld(lock, holder)}`)
    const message = `Waited ${timeoutMs} ms for ${this.describe(request)}, held by ${names.join(' and ')}`
    if (!holders.some((holder) => holder.owner === locker.owner)) return new RipstopError('lockTimeout', message)
    // Trying again would only wait for the same holder.
    const advice = 'The holder belongs to the same call or hook: check that no transaction is opened inside another'
    return new RipstopError('lockTimeout', `${message}. ${advice}`, { isTransient: false })
  }

  private keyOf({ key }: Lock): string {
    return this.observer.describeKey(key)
  }

  private describe({ lock, mode }: LockRequest): string {
    return `${mode === 'shared' ? 'a' : 'an'} ${mode} lock on ${this.keyOf(lock)} in "${lock.collection}"`
  }
}

function nameOf({ id, origin }: Locker): string {
  return `transaction ${id} (${origin})`
}

function holds(lock: Lock, locker: Locker): boolean {
  return lock.owner === locker || (lock.sharers?.has(locker) ?? false)
}

function modeHeld(lock: Lock, holder: Locker): LockMode {
  if (lock.owner !== holder) return 'shared'
  return lock.isExclusive ? 'exclusive' : 'update'
}

/** Asymmetric: update is granted over shared, but shared waits for update. */
function isCompatible(lock: Lock, locker: Locker, mode: LockMode): boolean {
  if (lock.owner && lock.owner !== locker) return false
  const { sharers } = lock
  return mode !== 'exclusive' || !sharers || sharers.size === (sharers.has(locker) ? 1 : 0)
}

function grant(lock: Lock, locker: Locker, mode: LockMode): void {
  if (!holds(lock, locker)) locker.held.push(lock)
  if (mode === 'shared') (lock.sharers ??= new Set()).add(locker)
  else {
    lock.owner = locker
    lock.isExclusive ||= mode === 'exclusive'
  }
}

/** The holders that stand in its way, or in the way of a request ahead of it. */
function blockersOf(request: LockRequest): Locker[] {
  const { lock, locker, mode, isUpgrade } = request
  const blockers = lock.owner && lock.owner !== locker ? [lock.owner] : []
  if (!lock.sharers?.size) return blockers
  const isBehindWriter =
    !isUpgrade && lock.queue?.find((other) => other === request || other.mode === 'exclusive') !== request
  if (mode !== 'exclusive' && !isBehindWriter) return blockers
  for (const sharer of lock.sharers) if (sharer !== locker && sharer !== lock.owner) blockers.push(sharer)
  return blockers
}

function findCycle(start: Locker): LockRequest[] | undefined {
  if (!start.waiting) return undefined
  const reachedFrom = new Map<Locker, LockRequest>()
  const frontier = [start.waiting]
  for (const request of frontier) {
    for (const blocker of blockersOf(request)) {
      if (blocker === start) {
        const cycle = [request]
        for (let step = reachedFrom.get(request.locker); step; step = reachedFrom.get(step.locker)) cycle.unshift(step)
        return cycle
      }
      if (!blocker.waiting || reachedFrom.has(blocker)) continue
      reachedFrom.set(blocker, request)
      frontier.push(blocker.waiting)
    }
  }
  return undefined
}
