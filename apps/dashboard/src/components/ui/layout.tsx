'use client'
import { ChevronRight } from 'lucide-react'
import Link from 'next/link'
import { useId, type ReactNode } from 'react'
import { cn } from '@/lib/cn'

interface PageProps {
  title: string
  description?: ReactNode
  /** The pages above this one. */
  crumbs?: { label: string; href: string }[]
  badges?: ReactNode
  actions?: ReactNode
  children?: ReactNode
}

/** The header and spacing of every page. It also names the browser's tab. */
export function Page({ title, description, crumbs, badges, actions, children }: PageProps): ReactNode {
  return (
    <div className="mx-auto flex w-full max-w-[1600px] flex-col gap-4 p-4 lg:px-6 lg:py-5">
      <title>{`${title} · Ripstop`}</title>
      <div className="flex flex-wrap items-end justify-between gap-x-6 gap-y-3">
        <div className="min-w-0">
          {crumbs && (
            <nav aria-label="Breadcrumb" className="mb-0.5 flex flex-wrap items-center gap-1 text-xs text-muted">
              {crumbs.map(({ label, href }) => (
                <span key={href} className="flex items-center gap-1">
                  <Link href={href} prefetch={false} className="hover:text-ink hover:underline">
                    {label}
                  </Link>
                  <ChevronRight className="size-3" />
                </span>
              ))}
            </nav>
          )}
          <div className="flex flex-wrap items-center gap-x-2.5 gap-y-1">
            <h1 className="text-xl font-semibold tracking-tight wrap-anywhere">{title}</h1>
            {badges}
          </div>
          {description && <p className="mt-0.5 max-w-3xl text-muted">{description}</p>}
        </div>
        {actions && <Toolbar>{actions}</Toolbar>}
      </div>
      {children}
    </div>
  )
}

export function Toolbar({ className, children }: { className?: string; children: ReactNode }): ReactNode {
  return <div className={cn('flex max-w-full flex-wrap items-center gap-2', className)}>{children}</div>
}

interface CardProps {
  title?: ReactNode
  description?: ReactNode
  actions?: ReactNode
  /** No padding: for tables and lists that reach the card's edges. */
  isFlush?: boolean
  className?: string
  children?: ReactNode
}

export function Card({ title, description, actions, isFlush, className, children }: CardProps): ReactNode {
  const titleId = useId()
  const hasHeader = Boolean(title || actions)
  return (
    <section
      aria-labelledby={title ? titleId : undefined}
      className={cn('flex min-w-0 flex-col overflow-hidden rounded-lg border bg-surface', className)}
    >
      {hasHeader && (
        <div
          className={cn(
            'flex min-h-11 flex-wrap items-center justify-between gap-x-4 gap-y-2 px-4 py-2',
            isFlush && 'border-b',
          )}
        >
          {title && (
            <div className="min-w-0">
              <h2 id={titleId} className="flex flex-wrap items-center gap-x-2 font-semibold wrap-anywhere">
                {title}
              </h2>
              {description && <p className="text-xs text-muted">{description}</p>}
            </div>
          )}
          {actions && <Toolbar>{actions}</Toolbar>}
        </div>
      )}
      <div className={cn('min-h-0 grow', !isFlush && (hasHeader ? 'px-4 pt-1 pb-4' : 'p-4'))}>{children}</div>
    </section>
  )
}

/** A strip of headline figures. */
export function Stats({ children }: { children: ReactNode }): ReactNode {
  return <dl className="flex flex-wrap gap-px overflow-hidden rounded-lg border bg-line">{children}</dl>
}

export function Stat({ label, hint, children }: { label: string; hint?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <div className="min-w-0 grow basis-36 bg-surface px-4 py-3">
      <dt className="text-xs text-muted">{label}</dt>
      <dd className="flex h-7 items-center gap-1.5 text-lg font-semibold tracking-tight whitespace-nowrap tabular-nums [&_a]:font-semibold">
        {children}
      </dd>
      {hint && <dd className="text-xs text-muted tabular-nums wrap-anywhere sm:truncate">{hint}</dd>}
    </div>
  )
}

/** Labelled facts in two columns. One whose value is undefined is left out. */
export function Facts({ items }: { items: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="grid grid-cols-[max-content_minmax(0,1fr)] gap-x-6 gap-y-1.5">
      {Object.entries(items).map(
        ([label, value]) =>
          value !== undefined && (
            <div key={label} className="contents">
              <dt className="text-muted">{label}</dt>
              <dd className="wrap-anywhere">{value}</dd>
            </div>
          ),
      )}
    </dl>
  )
}

export function Code({ children }: { children: ReactNode }): ReactNode {
  return <code className="rounded bg-sunken px-1 py-px font-mono text-xs text-ink wrap-anywhere">{children}</code>
}

export function CodeBlock({ className, children }: { className?: string; children: ReactNode }): ReactNode {
  return (
    <pre
      tabIndex={0}
      className={cn(
        'max-h-80 overflow-auto rounded-md bg-sunken p-3 font-mono text-xs whitespace-pre-wrap wrap-anywhere',
        className,
      )}
    >
      {children}
    </pre>
  )
}
