import { setTimeout as sleep } from 'node:timers/promises'
import { hasCode, RipstopError } from '@ripstop/core'
import type { Operation, Wait } from '@ripstop/core'
import { formatDuration } from '../../terminal/format.js'
import { print } from '../../terminal/output.js'
import { paint } from '../../terminal/text.js'
import { report } from './command.js'
import type { Connection } from './connection.js'

const FIRST_POLL_MS = 20
const SLOWEST_POLL_MS = 250

export function describeWait(wait: Wait): string {
  return `waiting for ${wait.for}${wait.wayOut ? `. ${wait.wayOut}` : ''}`
}

/** Gives the operation once it has ended or needs an operator. `onPoll` runs after each look at it. */
export async function follow(cluster: Connection, begun: Operation, onPoll?: () => Promise<void>): Promise<Operation> {
  let operation = begun
  for (let pauseMs = FIRST_POLL_MS; operation.state === 'running'; pauseMs = Math.min(pauseMs * 1.5, SLOWEST_POLL_MS)) {
    cluster.progress.show(operation.description + (operation.waiting ? `: ${describeWait(operation.waiting)}` : '…'))
    await sleep(pauseMs)
    operation = await cluster
      .patiently(() => cluster.api.operation.query({ id: begun.id }))
      .catch((error: unknown) => {
        if (!hasCode(error, 'notFound')) throw error
        const problem = `The cluster restarted and no longer tracks this operation: ${begun.description}.`
        throw new RipstopError('outcomeUnknown', `${problem} See how things stand with "ripstop status".`)
      })
    await onPoll?.()
    if (operation.needsOperator) break
  }
  cluster.progress.clear()
  return operation
}

export function requireSuccess(operation: Operation): Operation {
  if (operation.state !== 'failed') return operation
  throw new RipstopError('invalidOperation', `${operation.description} failed: ${operation.error}`)
}

export function printDone(text: string, times?: { startedAt: number; endedAt?: number }): void {
  const took = times?.endedAt === undefined ? '' : `(${formatDuration(times.endedAt - times.startedAt)})`
  print(paint('green', '✓'), text, paint('dim', took))
}

/** Waits for an operation and reports it: all that most commands do. */
export async function complete(cluster: Connection, begun: Promise<Operation>): Promise<void> {
  const operation = requireSuccess(await follow(cluster, await begun))
  report(cluster, operation, () => printDone(operation.description, operation))
}

/** For a change that is done when its call returns. */
export function reportDone(cluster: Connection, description: string): void {
  report(cluster, { description, state: 'succeeded' }, () => printDone(description))
}
