import type { PolicyStatus } from '@ripstop/core'
import type { ReactNode } from 'react'
import { Badge } from '@/components/ui/badge'
import { humanize, plural } from '@/lib/format'

export function isOverridden({ override }: PolicyStatus): boolean {
  return Object.keys(override.settings ?? {}).length > 0
}

export function describeRetries({ effective: { retry } }: PolicyStatus): string {
  return retry && retry.maxAttempts > 1
    ? `${humanize(retry.strategy)}, ${plural(retry.maxAttempts, 'attempt')}`
    : 'No retries'
}

export function PolicyBadges({ policy }: { policy: PolicyStatus }): ReactNode {
  return (
    <>
      {policy.isBuiltIn && <Badge>Built in</Badge>}
      {isOverridden(policy) && <Badge tone="accent">Overridden</Badge>}
    </>
  )
}
