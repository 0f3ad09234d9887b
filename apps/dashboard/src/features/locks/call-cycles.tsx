'use client'
import type { MetricsFrame } from '@ripstop/core'
import type { ReactNode } from 'react'
import { ServiceLink } from '@/components/links'
import { LinkButton } from '@/components/ui/button'
import { Notice } from '@/components/ui/states'
import { serviceTotals, type ServiceTotal } from '@/features/metrics/service-totals'
import { plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useCluster } from '@/live/status'

/** Actors that wait for each other's turns are counted as deadlocks too, but hold no locks and leave no event. */
export function useCallCycles(frames: readonly MetricsFrame[]): ServiceTotal[] {
  const { apps } = useCluster()
  return serviceTotals(frames, 'deadlocks').filter(({ app, service }) =>
    apps.find(({ name }) => name === app)?.services.some(({ name, kind }) => name === service && kind === 'actor'),
  )
}

export function CallCyclesNotice({ app, service, total }: ServiceTotal): ReactNode {
  return (
    <Notice
      tone="warning"
      className="m-3"
      action={
        <LinkButton size="sm" href={routes.app({ name: app, tab: 'logs', text: 'in a cycle' })}>
          See logs
        </LinkButton>
      }
    >
      <ServiceLink app={app} service={service}>
        {app}/{service}
      </ServiceLink>{' '}
      had {plural(total, 'deadlock')} in this period between actors that called each other.
    </Notice>
  )
}
