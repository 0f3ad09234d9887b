import type { Settings } from '@ripstop/core'
import type { LogBackend, LogBackendOptions, OpenLogOptions, ReplicaLog, StateMachine } from '../backend.js'
import type { Environment, Message } from '../environment.js'
import { DiskJournal, MEMORY_JOURNAL, type Journal } from '../storage/journal.js'
import { journalRecord, RecordType, type JournalRecord } from '../storage/records.js'
import { Copy } from './copy.js'
import type { LogMessage } from './messages.js'
import { TICK_MS, type Peer } from './peer.js'
import { QuorumLog } from './quorum-log.js'

/** A node's share of the partitions that replicate among the nodes themselves, on its disk or only in memory. */
export class QuorumBackend<Machine extends StateMachine> implements LogBackend<Machine> {
  private readonly disk?: DiskJournal
  private readonly journal: Journal
  private readonly copies = new Map<number, Copy<Machine>>()
  private readonly logs = new Map<number, QuorumLog<Machine>>()
  private readonly ticking = new Set<Peer>()
  private isTickScheduled = false

  constructor(
    private readonly environment: Pick<Environment, 'clock' | 'disk' | 'isDiskLow'>,
    private readonly settings: Settings,
    private readonly options: LogBackendOptions<Machine>,
    medium: 'disk' | 'memory',
  ) {
    if (medium === 'disk') {
      this.disk = new DiskJournal(environment.disk, environment.clock, settings.checkpointBytes, {
        replay: (record) => this.replay(record),
        reset: () => this.copies.clear(),
        suspectAll: () => this.suspectAll(),
        capture: () => concatenate([...this.copies.values()].map((copy) => copy.capture())),
        fail: (error) => options.fail(error),
      })
    }
    this.journal = this.disk ?? MEMORY_JOURNAL
  }

  get diskBytes(): number {
    return this.disk?.diskBytes ?? 0
  }

  get isFull(): boolean {
    return this.disk !== undefined && (this.disk.isFull || this.environment.isDiskLow?.() === true)
  }

  async recover(): Promise<string | undefined> {
    return this.disk?.recover()
  }

  open(request: OpenLogOptions): ReplicaLog<Machine> | undefined {
    const { replica } = request
    if (!this.copies.has(replica) && request.canCreate) this.write(journalRecord(RecordType.create, replica))
    const copy = this.copies.get(replica)
    if (!copy) return undefined
    const log = new QuorumLog({
      copy,
      journal: this.journal,
      incarnation: this.options.incarnation,
      isLowOnDisk: () => this.isFull,
      send: (node, message) => this.options.send(node, message),
      wantTicks: (peer) => this.wantTicks(peer),
      defer: (callback) => this.environment.clock.defer(callback),
      onChange: () => request.onChange(),
      onDrop: () => this.drop(copy),
    })
    this.logs.set(replica, log)
    return log
  }

  dropUnopened(): void {
    for (const copy of this.copies.values()) if (!this.logs.has(copy.id)) this.drop(copy)
  }

  receive(from: string, message: Message): void {
    this.logs.get((message as LogMessage).to)?.receive(from, message as LogMessage)
  }

  private drop(copy: Copy<Machine>): void {
    this.disk?.noteStale(copy.machine.bytes)
    this.logs.delete(copy.id)
    this.write(journalRecord(RecordType.drop, copy.id))
  }

  private write(record: JournalRecord): void {
    this.replay(record)
    this.journal.append(record)
  }

  private replay(record: JournalRecord): void {
    const { type, replica } = record
    if (type === RecordType.create) {
      this.copies.set(
        replica,
        new Copy(replica, this.journal, () => this.options.createMachine(), this.settings.catchUpBytes),
      )
    } else if (type === RecordType.drop) this.copies.delete(replica)
    else {
      const copy = this.copies.get(replica)
      copy?.replay(record)
      copy?.trim(0)
    }
  }

  private suspectAll(): JournalRecord[] {
    const records = [...this.copies.keys()].map((replica) => journalRecord(RecordType.suspect, replica))
    for (const record of records) this.replay(record)
    return records
  }

  private wantTicks(peer: Peer): void {
    this.ticking.add(peer)
    if (this.isTickScheduled) return
    this.isTickScheduled = true
    this.environment.clock.setTimer(TICK_MS, () => {
      this.isTickScheduled = false
      const peers = [...this.ticking]
      this.ticking.clear()
      for (const due of peers) if (due.tick()) this.wantTicks(due)
    })
  }
}

function* concatenate<Item>(lists: Iterable<Item>[]): Generator<Item> {
  for (const list of lists) yield* list
}
