'use client'
import { Boxes } from 'lucide-react'
import type { ReactNode } from 'react'
import { LinkButton } from '@/components/ui/button'
import { Card, Page } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useCluster } from '@/live/status'
import { ActorPage } from './actor-page'
import { TypePage } from './type-page'
import { TypeIndex } from './type-index'

/** Three pages under one route: all types, one type, and one actor. */
export function ActorsPage(): ReactNode {
  const [{ app, type, id, idKind }] = useUrlState()
  const types = useCluster()
    .apps.filter(({ name }) => (app ?? name) === name)
    .flatMap(({ name, services }) =>
      services.filter(({ kind }) => kind === 'actor').map((service) => ({ app: name, service })),
    )
  if (type === undefined) return <TypeIndex types={types} />

  const found = types.find(({ service }) => service.name === type)
  if (!found) {
    return (
      <Page title="Actors">
        <Card>
          <Empty
            icon={<Boxes />}
            title={`There is no actor type ${type}${app ? ` in ${app}` : ''}`}
            action={<LinkButton href={routes.actors()}>See all types</LinkButton>}
          >
            Its app may have been removed.
          </Empty>
        </Card>
      </Page>
    )
  }
  if (id === undefined) return <TypePage key={`${found.app}/${type}`} {...found} />
  const address = { app: found.app, type, id, idKind: idKind === 'int64' ? ('int64' as const) : undefined }
  return <ActorPage key={JSON.stringify(address)} address={address} service={found.service} />
}
