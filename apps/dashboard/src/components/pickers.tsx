'use client'
import type { ComponentProps, ReactNode } from 'react'
import { allPartitions } from '@/lib/cluster'
import { useCluster } from '@/live/status'
import { Select } from './ui/form'

type PickerProps = Omit<ComponentProps<typeof Select<string>>, 'options'>

export function AppSelect(props: PickerProps): ReactNode {
  return <Select aria-label="App" options={useCluster().apps.map((app) => app.name)} {...props} />
}

export function NodeSelect(props: PickerProps): ReactNode {
  return <Select aria-label="Node" options={useCluster().nodes.map((node) => node.name)} {...props} />
}

export function PartitionSelect({ app, ...props }: PickerProps & { app?: string }): ReactNode {
  const partitions = allPartitions(useCluster()).filter((located) => !app || located.app.name === app)
  return <Select aria-label="Partition" options={partitions.map(({ partition }) => partition.id)} {...props} />
}
