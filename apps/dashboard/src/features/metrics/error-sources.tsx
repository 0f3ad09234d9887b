import type { MetricsFrame } from '@ripstop/core'
import type { ReactNode } from 'react'
import { ServiceLink, TextLink } from '@/components/links'
import { plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { serviceTotals } from './service-totals'

/** Whose errors a plot shows. The logs name the methods that threw, and the events say why a call could not run. */
export function ErrorSources({
  frames,
  service: only,
}: {
  frames: readonly MetricsFrame[]
  service?: string
}): ReactNode {
  const sources = serviceTotals(frames, 'errors').filter(({ service }) => (only ?? service) === service)
  if (sources.length === 0) return null
  return (
    <ul
      aria-label="Errors by service"
      className="mt-2 max-h-22 overflow-y-auto border-t pt-1 text-xs leading-6 text-muted"
    >
      {sources.map(({ app, service, total }) => (
        <li key={`${app}/${service}`} className="flex gap-3 whitespace-nowrap">
          <span className="grow truncate">
            <span className="font-medium text-error tabular-nums">{plural(total, 'error')}</span> in{' '}
            <ServiceLink app={app} service={service}>
              {app}/{service}
            </ServiceLink>
          </span>
          <TextLink href={routes.app({ name: app, tab: 'logs', service, text: 'threw' })}>What it threw</TextLink>
          <TextLink href={routes.events({ app, severity: 'warning' })}>Events</TextLink>
        </li>
      ))}
    </ul>
  )
}
