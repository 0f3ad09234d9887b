import type { PageInput, SpreadPage } from '@ripstop/core'
import type { PartitionRecord } from '../../membership/records.js'
import { pageAcross, type Listing } from '../../routing/page-across.js'
import type { ManagerContext } from '../context.js'
import { quorumShortfall } from '../partitions/quorum.js'

/** Those whose primary has taken over. A survey of any other might wait for a node that is down. */
function leading({ map, view }: ManagerContext, ids: string[]): string[] {
  return ids.filter((id) => {
    const record = map.partitions.get(id)
    return record && view.leaderOf(record)
  })
}

/** An answer for each of `records`, in their order, but for those that are failing over. */
export async function glance<Result>(
  context: ManagerContext,
  records: PartitionRecord[],
  survey: (partitions: string[]) => Promise<Map<string, Result>>,
): Promise<(Result & { partition: string })[]> {
  const ids = records.map(({ id }) => id)
  const answers = await survey(leading(context, ids))
  return ids.flatMap((partition) => {
    const answer = answers.get(partition)
    return answer ? [{ ...answer, partition }] : []
  })
}

/** A partition that is failing over is waited for. One that is stuck must not hide what all the others have. */
export async function pageAroundStuck<Item>(
  context: ManagerContext,
  ids: string[],
  page: PageInput,
  listing: Listing<Item>,
): Promise<SpreadPage<Item>> {
  const { map, view } = context
  const leftOut: string[] = []
  const found = await pageAcross(ids, page, {
    survey: (rest, maxItems) => listing.survey(leading(context, rest), maxItems),
    async read(id, part) {
      const record = map.partitions.get(id)
      if (!record || record.members.length === 0) return { items: [] }
      if (quorumShortfall(view, record) === undefined) return listing.read(id, part)
      leftOut.push(id)
      return { items: [] }
    },
  })
  return leftOut.length > 0 ? { ...found, leftOut } : found
}
