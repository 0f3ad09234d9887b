import type { ReactNode } from 'react'
import { formatCount } from '@/lib/format'
import { LinkedText } from './message'
import { Notice } from './ui/states'

const NAMED_PARTITIONS = 3

/** Keeps a list that lacks some partitions from passing for the whole. */
export function LeftOutNotice({ partitions = [] }: { partitions: string[] | undefined }): ReactNode {
  if (partitions.length === 0) return null
  const others = partitions.length - NAMED_PARTITIONS
  return (
    <Notice tone="warning" className="m-3">
      This list leaves out <LinkedText text={partitions.slice(0, NAMED_PARTITIONS).join(', ')} />
      {others > 0 && ` and ${formatCount(others)} more`}, which cannot answer without a quorum.
    </Notice>
  )
}
