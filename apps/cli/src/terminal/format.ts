import type { ValueView } from '@ripstop/core'

export const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1_000, ms: 1 }

/** In the form that options take: `250ms`, `1.5s`, `2m30s`. */
export function formatDuration(ms: number): string {
  if (ms < 1_000) return `${Math.max(0, Math.round(ms))}ms`
  if (ms < UNIT_MS.m) return `${Number((ms / 1_000).toFixed(1))}s`
  const [large, small] =
    ms < UNIT_MS.h ? (['m', 's'] as const) : ms < UNIT_MS.d ? (['h', 'm'] as const) : (['d', 'h'] as const)
  const rest = Math.floor((ms % UNIT_MS[large]) / UNIT_MS[small])
  return `${Math.floor(ms / UNIT_MS[large])}${large}${rest ? rest + small : ''}`
}

export function formatAge(since: number): string {
  return formatDuration(Date.now() - since)
}

/** Local time, with the date unless it is today's. */
export function formatTime(at: number): string {
  const local = (time: number): string => new Date(time - new Date(time).getTimezoneOffset() * UNIT_MS.m).toISOString()
  const text = local(at)
  return text.startsWith(local(Date.now()).slice(0, 10)) ? text.slice(11, 23) : text.slice(0, 19).replace('T', ' ')
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4)
  return `${Number((bytes / 1_024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`
}

export function count(amount: number, one: string, many = `${one}s`): string {
  return `${amount.toLocaleString('en')} ${amount === 1 ? one : many}`
}

/** Much as it would be written in code. */
export function formatValue(view: ValueView): string {
  const more = view.omitted ? [`… ${view.omitted.toLocaleString('en')} more`] : []
  if ('text' in view) {
    const text = {
      string: JSON.stringify(view.text),
      bigint: view.text.replace(/n?$/, 'n'),
      date: `Date(${view.text})`,
      bytes: `Bytes(${view.text})`,
    }[view.type as string]
    return [text ?? view.text, ...more].join(' ')
  }
  const items = view.entries.map(({ key, value }) => {
    if (view.type === 'array' || view.type === 'set') return formatValue(value)
    if (view.type === 'map') return `${key} => ${formatValue(value)}`
    return `${/^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key)}: ${formatValue(value)}`
  })
  const body = [...items, ...more].join(', ')
  if (view.type === 'array') return `[${body}]`
  return `${{ object: '', map: 'Map ', set: 'Set ' }[view.type]}${body ? `{ ${body} }` : '{}'}`
}
