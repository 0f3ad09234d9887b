import type { MetricsFrame, ServiceSample } from '@ripstop/core'

export interface ServiceTotal {
  app: string
  service: string
  total: number
}

/** The services that counted any in these frames, with the most first. */
export function serviceTotals(frames: readonly MetricsFrame[], counter: 'errors' | 'deadlocks'): ServiceTotal[] {
  const totals = new Map<string, ServiceTotal>()
  const counted: ServiceSample[] = frames.flatMap(({ services }) => services.filter((sample) => sample[counter] > 0))
  for (const { app, service, [counter]: count } of counted) {
    const key = `${app}/${service}`
    totals.set(key, { app, service, total: count + (totals.get(key)?.total ?? 0) })
  }
  return [...totals.values()].sort((a, b) => b.total - a.total)
}
