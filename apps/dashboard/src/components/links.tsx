import type { ActorAddress } from '@ripstop/core'
import Link from 'next/link'
import type { ComponentProps, ReactNode } from 'react'
import { cn } from '@/lib/cn'
import { routes } from '@/lib/routes'

/** The navigation has already fetched every page, so the many links in lists fetch nothing. */
export function TextLink({ className, ...props }: ComponentProps<typeof Link>): ReactNode {
  return (
    <Link
      prefetch={false}
      className={cn(
        'font-medium text-ink underline decoration-line-strong underline-offset-3 hover:text-accent hover:decoration-accent',
        className,
      )}
      {...props}
    />
  )
}

export function NodeLink({ node }: { node: string }): ReactNode {
  return (
    <TextLink href={routes.nodes({ node })} className="whitespace-nowrap">
      {node}
    </TextLink>
  )
}

export function AppLink({ app }: { app: string }): ReactNode {
  return <TextLink href={routes.app({ name: app })}>{app}</TextLink>
}

export function ServiceLink({
  app,
  service,
  children = service,
}: {
  app: string
  service: string
  children?: ReactNode
}): ReactNode {
  return <TextLink href={routes.app({ name: app, service })}>{children}</TextLink>
}

export function PartitionLink({
  partition,
  children = partition,
}: {
  partition: string
  children?: ReactNode
}): ReactNode {
  return <TextLink href={routes.partition({ id: partition })}>{children}</TextLink>
}

export function ActorLink({
  app,
  type,
  id,
  idKind,
  children = id,
}: ActorAddress & { children?: ReactNode }): ReactNode {
  return (
    <TextLink href={routes.actors({ app, type, id, idKind: idKind === 'int64' ? idKind : undefined })}>
      {children}
    </TextLink>
  )
}
