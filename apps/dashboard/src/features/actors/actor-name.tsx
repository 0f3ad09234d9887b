import type { ActorAddress, ActorListing } from '@ripstop/core'
import { Moon } from 'lucide-react'
import type { ReactNode } from 'react'
import { KeyText } from '@/components/key-text'
import { ActorLink } from '@/components/links'
import { Badge } from '@/components/ui/badge'

export type ActorType = Pick<ActorAddress, 'app' | 'type'>

export function actorKey({ id, idKind }: ActorListing): string {
  return `${idKind}:${id}`
}

/** The string "5" and the int64 5 are two actors, so the kind is shown too. */
export function ActorName({ of, actor: { id, idKind } }: { of: ActorType; actor: ActorListing }): ReactNode {
  return (
    <span className="flex items-center gap-1.5 *:first:min-w-0">
      <ActorLink {...of} id={id} idKind={idKind}>
        <KeyText text={id} />
      </ActorLink>
      {idKind === 'int64' && <Badge>int64</Badge>}
    </span>
  )
}

export function ActivityBadge({ isActive }: { isActive: boolean }): ReactNode {
  return isActive ? <Badge tone="ok">Active</Badge> : <Badge icon={<Moon />}>Inactive</Badge>
}
