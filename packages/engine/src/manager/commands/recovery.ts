import { RipstopError, type Operation } from '@ripstop/core'
import type { ManagerContext } from '../context.js'
import { mostAdvanced, type Elections } from '../partitions/elections.js'
import { answersOf, quorumShortfall } from '../partitions/quorum.js'
import { whyNotServing } from '../partitions/waits.js'
import { requireStateful } from './moves.js'

export async function recoverPartition(context: ManagerContext, elections: Elections, id: string): Promise<Operation> {
  const { map, view, records, operations } = context
  const record = requireStateful(context, id)
  if (!quorumShortfall(view, record)) throw new RipstopError('conflict', `${id} is not in quorum loss`)
  const survivor = mostAdvanced(answersOf(view, record))
  if (!survivor && record.members.some((member) => view.isLive(record, member))) {
    throw new RipstopError('unavailable', `The replicas of ${id} that are left have not said yet what they hold`)
  }
  records.put(
    'partitions',
    id,
    elections.restartFrom(record, survivor, true, 'an operator recovered it from quorum loss'),
  )
  return operations.start(`Recover ${id}`, () => whyNotServing(context, map.requirePartition(id)))
}
