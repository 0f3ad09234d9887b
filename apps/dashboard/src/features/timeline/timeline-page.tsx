'use client'
import type { ReactNode } from 'react'
import { AppSelect, NodeSelect, PartitionSelect } from '@/components/pickers'
import { Checkbox } from '@/components/ui/form'
import { Page } from '@/components/ui/layout'
import { useUrlState } from '@/lib/use-url-state'
import { Timeline } from './timeline'

export function TimelinePage(): ReactNode {
  const [{ app, partition, node, trouble }, setQuery] = useUrlState()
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
            onChange={(name) => setQuery({ app: name, partition: undefined })}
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
      <Timeline filter={{ app, partition, node }} isTroubleOnly={trouble !== undefined} />
    </Page>
  )
}
