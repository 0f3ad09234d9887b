import { Boxes } from 'lucide-react'
import type { ReactNode } from 'react'
import { LinkButton } from '@/components/ui/button'
import { Card, Page } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { routes } from '@/lib/routes'

export function NoSuchApp({ name = 'App' }: { name: string | undefined }): ReactNode {
  return (
    <Page title={name} crumbs={[{ label: 'Apps', href: routes.apps() }]}>
      <Card>
        <Empty
          icon={<Boxes />}
          title="No such app is deployed"
          action={<LinkButton href={routes.apps()}>See all apps</LinkButton>}
        >
          It may have been removed.
        </Empty>
      </Card>
    </Page>
  )
}
