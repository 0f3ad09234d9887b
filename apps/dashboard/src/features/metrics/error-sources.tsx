import type { MetricsFrame } from '@ripstop/core'
import type { ReactNode } from 'react'
import { ServiceLink, TextLink } from '@/components/links'
import { plural } from '@/lib/format'
import { routes } from '@/lib/routes'

interface ErrorSource {
  app: string
  service: string
  total: number
}

/** The services that had errors in these frames, with the most first. */
function sourcesOf(frames: readonly MetricsFrame[]): ErrorSource[] {
  const sources = new Map<string, ErrorSource>()
  const failing = frames.flatMap(({ services }) => services.filter(({ errors }) => errors > 0))
  for (const { app, service, errors } of failing) {
    const key = `${app}/${service}`
    sources.set(key, { app, service, total: errors + (sources.get(key)?.total ?? 0) })
  }
  return [...sources.values()].sort((a, b) => b.total - a.total)
}

/** Whose errors a plot shows. The logs have the cause of each, and the events say what else was going on. */
export function ErrorSources({
  frames,
  service: only,
}: {
  frames: readonly MetricsFrame[]
  service?: string
}): ReactNode {
  const sources = sourcesOf(frames).filter(({ service }) => (only ?? service) === service)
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
