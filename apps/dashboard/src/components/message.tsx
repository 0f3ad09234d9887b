'use client'
import type { ClusterStatus } from '@ripstop/core'
import type { ReactNode } from 'react'
import { useCluster } from '@/live/status'
import { NodeLink, PartitionLink } from './links'
import { Code } from './ui/layout'

/** A command in backticks, or a word that may be a name. */
const PARTS = /(`[^`]+`|[\w./-]*\w)/

function isPartition({ apps }: ClusterStatus, word: string): boolean {
  const [app, service, index] = word.split('/')
  const partitions = apps.find(({ name }) => name === app)?.services.find(({ name }) => name === service)?.partitions
  return partitions?.[Number(index)]?.id === word
}

/** One of the platform's own messages, with its commands set as code and its nodes and partitions as links. */
export function Message({ text }: { text: string }): ReactNode {
  const status = useCluster()
  const pieces: ReactNode[] = []
  let plain = ''
  for (const [index, part] of text.split(PARTS).entries()) {
    const marked = index % 2 === 1 && mark(status, part, index)
    if (marked) pieces.push(plain, marked)
    plain = marked ? '' : plain + part
  }
  return [...pieces, plain]
}

function mark(status: ClusterStatus, part: string, key: number): ReactNode {
  if (part.startsWith('`')) return <Code key={key}>{part.slice(1, -1)}</Code>
  if (isPartition(status, part)) return <PartitionLink key={key} partition={part} />
  return status.nodes.some(({ name }) => name === part) && <NodeLink key={key} node={part} />
}
