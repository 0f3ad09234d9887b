import type { Settings } from '@ripstop/core'
import type { LogBackend, LogBackendOptions, Message, OpenLogOptions, ReplicaLog, StateMachine } from '@ripstop/engine'
import type { Database } from '../database/database.js'
import { Appender, type WriteFailure } from './appender.js'
import { Checkpoints } from './checkpoints.js'
import { type LogServices, PostgresLog, type ProgressMessage } from './postgres-log.js'
import { Tailer } from './tailer.js'

/** A node's share of the partitions whose logs PostgreSQL orders, fences and replicates. It keeps no file. */
export class PostgresBackend<Machine extends StateMachine> implements LogBackend<Machine> {
  readonly diskBytes = 0
  private readonly logs = new Map<number, PostgresLog<Machine>>()
  private readonly services: LogServices<Machine>

  constructor(database: Database, settings: Settings, node: LogBackendOptions<Machine>) {
    const fail = (error: unknown): void => node.fail(error)
    this.services = {
      node,
      appender: new Appender(database, fail),
      tailer: new Tailer(database, () => this.logs.values(), fail),
      checkpoints: new Checkpoints(database, settings.checkpointBytes),
      onDrop: (replica) => this.logs.delete(replica),
    }
  }

  get writeFailure(): WriteFailure | undefined {
    return this.services.appender.failure
  }

  get isFull(): boolean {
    return this.writeFailure?.isFull ?? false
  }

  recover(): Promise<undefined> {
    return Promise.resolve(undefined)
  }

  /** No copy is ever lost: any of them is read again from the database. */
  open(options: OpenLogOptions): ReplicaLog<Machine> {
    const log = new PostgresLog(options, this.services)
    this.logs.set(options.replica, log)
    return log
  }

  dropUnopened(): void {}

  receive(_from: string, message: Message): void {
    const progress = message as ProgressMessage
    if (message.type === 'log.progress') this.logs.get(progress.to)?.receive(progress)
  }
}
