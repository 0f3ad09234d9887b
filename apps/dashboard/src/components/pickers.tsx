'use client'
import type { ComponentProps, ReactNode } from 'react'
import { useCluster } from '@/live/status'
import { Select } from './ui/form'

type PickerProps = Omit<ComponentProps<typeof Select<string>>, 'options'>

export function AppSelect(props: PickerProps): ReactNode {
  return <Select aria-label="App" options={useCluster().apps.map((app) => app.name)} {...props} />
}

export function NodeSelect(props: PickerProps): ReactNode {
  return <Select aria-label="Node" options={useCluster().nodes.map((node) => node.name)} {...props} />
}
