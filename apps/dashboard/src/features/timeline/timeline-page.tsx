'use client'
import type { ReactNode } from 'react'
import { AppSelect, NodeSelect, PartitionSelect } from '@/components/pickers'
import { Checkbox } from '@/components/ui/form'
import { Page } from '@/components/ui/layout'
import { PAGE_SIZE, Pager } from '@/components/ui/pager'
import { allPartitions, compareNames } from '@/lib/cluster'
import { formatCount } from '@/lib/format'
import { useUrlState } from '@/lib/use-url-state'
import { useCluster } from '@/live/status'
import { Timeline } from './timeline'

/** A larger cluster is shown a page at a time, since its whole history takes megabytes. */
const MAX_UNPAGED_PARTITIONS = 100

export function TimelinePage(): ReactNode {
  const [{ app, partition, node, trouble, cursor }, setQuery] = useUrlState()
  const ids = allPartitions(useCluster()).flatMap((each) =>
    (app ?? each.app.name) === each.app.name ? each.partition.id : [],
  )
  const isPaged = ids.length > MAX_UNPAGED_PARTITIONS && partition === undefined && trouble === undefined
  const first = Number(cursor) > 0 && Number(cursor) < ids.length ? Math.floor(Number(cursor)) : 0
  const end = Math.min(first + PAGE_SIZE, ids.length)
  const partitions = isPaged ? ids.sort(compareNames).slice(first, end) : undefined
  return (
    <Page
      title="Timeline"
      description="Each replica’s roles and lifecycle hooks."
      actions={
        <>
          <Checkbox checked={trouble !== undefined} onChange={(isOn) => setQuery({ trouble: isOn ? 1 : undefined })}>
            Only failed or stuck
          </Checkbox>
          <AppSelect
            placeholder="All apps"
            value={app}
            onChange={(name) => setQuery({ app: name, partition: undefined, cursor: undefined })}
          />
          <PartitionSelect
            placeholder="All partitions"
            app={app}
            value={partition}
            onChange={(id) => setQuery({ partition: id })}
          />
          <NodeSelect placeholder="All nodes" value={node} onChange={(name) => setQuery({ node: name })} />
        </>
      }
    >
      <Timeline filter={{ app, partition, partitions, node }} isTroubleOnly={trouble !== undefined}>
        {isPaged && (
          <Pager nextCursor={end < ids.length ? String(end) : undefined}>
            Partitions {formatCount(first + 1)} to {formatCount(end)} of {formatCount(ids.length)}
          </Pager>
        )}
      </Timeline>
    </Page>
  )
}
