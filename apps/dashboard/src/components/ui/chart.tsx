'use client'
import { memo, type ReactNode } from 'react'
import {
  Area,
  AreaChart,
  CartesianGrid,
  ReferenceArea,
  ReferenceLine,
  Tooltip,
  XAxis,
  YAxis,
  type YAxisProps,
} from 'recharts'
import { formatCompact, formatTime, SECOND_MS } from '@/lib/format'
import { timeTicks } from '@/lib/time-ticks'
import { useStaggered } from '@/lib/use-staggered'

export type ChartPoint = { at: number } & Record<string, number | undefined>

export interface Series {
  key: string
  label: string
  /** A CSS colour, such as `var(--color-error)`. By default the next of the palette. */
  color?: string
}

/** A moment, or with `until` a period, drawn over the plot. */
export interface ChartMarker {
  at: number
  until?: number
  label?: string
}

interface ChartProps {
  label: string
  points: readonly ChartPoint[]
  series: readonly Series[]
  format?: (value: number) => string
  /** The period shown; by default that of the points. */
  from?: number
  to?: number
  markers?: readonly ChartMarker[]
  isStacked?: boolean
  /** For values above 0 that span orders of magnitude, where one spike would flatten all the rest. */
  isLogarithmic?: boolean
  height?: number
  /** Charts with the same id share their cursor. */
  syncId?: string
}

const DASHES = [undefined, '5 3', '2 2', '8 3 2 3']
const TICK = { fontSize: 11, fill: 'var(--color-muted)' }
const MARGIN = { top: 14, right: 8, bottom: 0, left: 0 }
const TOOLTIP = {
  background: 'var(--color-surface)',
  border: '1px solid var(--color-line-strong)',
  borderRadius: 6,
  fontSize: 12,
  padding: '6px 10px',
}

const LINEAR_AXIS: YAxisProps = { tickCount: 4, interval: 0, niceTicks: 'snap125' }

/** From the power of ten below the values to the one above them. */
function logarithmicAxis(values: number[]): YAxisProps {
  const lowest = Math.floor(Math.log10(Math.min(...values)))
  const highest = Math.max(lowest + 1, Math.ceil(Math.log10(Math.max(...values))))
  const ticks = Array.from({ length: highest - lowest + 1 }, (_, step) => 10 ** (lowest + step))
  return { scale: 'log', domain: [10 ** lowest, 10 ** highest], ticks }
}

function seriesColor(index: number): string {
  return `var(--color-series-${(index % 6) + 1})`
}

/** Lines differ by dash as well as by colour, and the legend gives each one's latest value as text. */
export const TimeSeriesChart = memo(function TimeSeriesChart({
  label,
  points,
  series,
  format = formatCompact,
  from = points[0]?.at ?? 0,
  to = points.at(-1)?.at ?? 0,
  markers,
  isStacked,
  isLogarithmic,
  height = 150,
  syncId,
}: ChartProps): ReactNode {
  // Setting a plot up takes long and cannot be interrupted, so data that arrives meanwhile waits for one plot at most.
  const isDrawn = useStaggered()
  const lines = series.map((line, index) => ({
    ...line,
    color: line.color ?? seriesColor(index),
    dash: DASHES[index % DASHES.length],
  }))
  const values = points.flatMap((point) => series.flatMap(({ key }) => point[key] ?? []))
  return (
    <figure aria-label={label} className="min-w-0">
      {!isDrawn ? (
        <div style={{ height }} />
      ) : values.length > 0 ? (
        <AreaChart
          responsive
          title={label}
          data={points}
          margin={MARGIN}
          syncId={syncId}
          style={{ width: '100%', height }}
        >
          <CartesianGrid vertical={false} stroke="var(--color-line)" />
          <XAxis
            dataKey="at"
            type="number"
            domain={[from, to]}
            allowDataOverflow
            ticks={timeTicks(from, to, 5).filter((at) => at % SECOND_MS === 0)}
            tickFormatter={formatTime}
            tick={TICK}
            tickLine={false}
            stroke="var(--color-line-strong)"
            minTickGap={16}
            height={22}
          />
          <YAxis
            tickFormatter={format}
            tick={TICK}
            {...(isLogarithmic ? logarithmicAxis(values) : LINEAR_AXIS)}
            tickLine={false}
            axisLine={false}
            width={54}
          />
          <Tooltip
            isAnimationActive={false}
            contentStyle={TOOLTIP}
            itemStyle={{ padding: 0, color: 'var(--color-ink)' }}
            cursor={{ stroke: 'var(--color-line-strong)' }}
            labelFormatter={(at) => formatTime(Number(at))}
            formatter={(value) => format(Number(value))}
          />
          {markers?.map(
            ({ at, until }, index) =>
              until !== undefined && (
                <ReferenceArea
                  key={index}
                  x1={Math.max(at, from)}
                  x2={Math.min(until, to)}
                  fill="var(--color-warning)"
                  fillOpacity={0.12}
                />
              ),
          )}
          {markers?.map(({ at, label: text }, index) => (
            <ReferenceLine
              key={index}
              x={at}
              stroke="var(--color-warning)"
              strokeDasharray="3 3"
              label={text && { value: text, position: 'top', fontSize: 10, fill: 'var(--color-warning)' }}
            />
          ))}
          {lines.map((line, index) => (
            <Area
              key={line.key}
              dataKey={line.key}
              name={line.label}
              stackId={isStacked ? 'all' : undefined}
              stroke={line.color}
              strokeWidth={1.5}
              strokeDasharray={line.dash}
              fill={line.color}
              fillOpacity={isStacked ? 0.25 : index === 0 && !isLogarithmic ? 0.1 : 0}
              isAnimationActive={false}
            />
          ))}
        </AreaChart>
      ) : (
        <div className="grid place-items-center rounded-md border border-dashed text-xs text-muted" style={{ height }}>
          Nothing measured in this period
        </div>
      )}
      <figcaption className="mt-1.5 flex flex-wrap gap-x-4 gap-y-0.5 text-xs text-muted">
        {lines.map((line) => {
          const latest = points.at(-1)?.[line.key]
          return (
            <span key={line.key} className="inline-flex items-center gap-1.5">
              <svg width="16" height="4" aria-hidden>
                <line x2="16" y1="2" y2="2" stroke={line.color} strokeWidth="2" strokeDasharray={line.dash} />
              </svg>
              {line.label}
              {latest !== undefined && <span className="font-medium text-ink tabular-nums">{format(latest)}</span>}
            </span>
          )
        })}
      </figcaption>
    </figure>
  )
})
