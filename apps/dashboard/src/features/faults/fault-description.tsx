import type { ActiveFault } from '@ripstop/core'
import type { ReactNode } from 'react'
import { LinkedText } from '@/components/message'

export function FaultDescription({ active: { fault, description } }: { active: ActiveFault }): ReactNode {
  return <LinkedText text={description} app={'app' in fault ? fault.app : undefined} />
}
