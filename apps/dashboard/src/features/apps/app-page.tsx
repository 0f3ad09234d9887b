'use client'
import type { AppStatus } from '@ripstop/core'
import { ChartGantt } from 'lucide-react'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { CallForm } from '@/components/call-form'
import { TextLink } from '@/components/links'
import { HealthBadge } from '@/components/status'
import { Badge } from '@/components/ui/badge'
import { ActionButton, LinkButton } from '@/components/ui/button'
import { ActionDialog } from '@/components/ui/dialog'
import { openDialog } from '@/components/ui/dialog-host'
import { Select } from '@/components/ui/form'
import { Card, Code, Facts, Page } from '@/components/ui/layout'
import { Empty, Notice } from '@/components/ui/states'
import { Tabs } from '@/components/ui/tabs'
import { RelativeTime } from '@/components/ui/time'
import { Problems } from '@/features/health/problems'
import { UpgradeNotice } from '@/features/upgrade/upgrade-notice'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import { Logs } from './logs'
import { NoSuchApp } from './no-such-app'
import { Services } from './services'

export function AppPage(): ReactNode {
  const [{ name }] = useUrlState()
  const app = useCluster().apps.find((candidate) => candidate.name === name)
  if (!app) return <NoSuchApp name={name} />
  return (
    <Page
      title={app.name}
      crumbs={[{ label: 'Apps', href: routes.apps() }]}
      badges={
        <>
          <Badge>{app.version}</Badge>
          <HealthBadge state={app.health} entity={app.name} />
        </>
      }
      description={
        <>
          Deployed <RelativeTime at={app.deployedAt} />
        </>
      }
      actions={
        <>
          <LinkButton icon={<ChartGantt />} href={routes.timeline({ app: app.name })}>
            Timeline
          </LinkButton>
          <ActionButton
            variant="danger"
            onClick={() => openDialog((onClose) => <RemoveAppDialog app={app} onClose={onClose} />)}
          >
            Remove…
          </ActionButton>
          <LinkButton variant="primary" href={routes.upgrade({ app: app.name })}>
            Upgrade…
          </LinkButton>
        </>
      }
    >
      <UpgradeNotice app={app} />
      {app.quarantined.length > 0 && (
        <Notice tone="warning" title={`Quarantined: ${app.quarantined.join(', ')}`}>
          That code took the engine down, so it runs no more. Deploy a fix under a new version.
        </Notice>
      )}
      <Problems entity={app.name} state={app.health} />
      <Tabs
        label="Parts of the app"
        tabs={[
          { id: 'services', label: 'Services', content: <Services app={app} /> },
          { id: 'call', label: 'Call', content: <Call app={app} /> },
          { id: 'parameters', label: 'Parameters', content: <Parameters app={app} /> },
          { id: 'logs', label: 'Logs', content: <Logs app={app} /> },
        ]}
      />
    </Page>
  )
}

function Call({ app }: { app: AppStatus }): ReactNode {
  const [query, setQuery] = useUrlState()
  const callable = app.services.filter(({ methods, isDormant }) => methods.length > 0 && !isDormant)
  const service = callable.find(({ name }) => name === query.service) ?? callable[0]
  if (!service)
    return (
      <Card>
        <Empty title="This app has no methods to call" />
      </Card>
    )
  return (
    <Card
      title="Call a method"
      description="It runs for real, as a call through the gateway would."
      actions={
        <Select
          aria-label="Service"
          value={service.name}
          options={callable.map(({ name }) => name)}
          onChange={(name) => setQuery({ service: name })}
        />
      }
    >
      <CallForm key={service.name} app={app.name} service={service} />
    </Card>
  )
}

function Parameters({ app }: { app: AppStatus }): ReactNode {
  const parameters = Object.entries(app.parameters)
  const change = (
    <LinkButton size="sm" href={routes.upgrade({ app: app.name, code: 'current' })}>
      Change…
    </LinkButton>
  )
  return (
    <div className="grid grid-cols-1 items-start gap-4 md:grid-cols-2">
      <Card title="Parameters" description="A change rolls out as an upgrade." actions={change}>
        {parameters.length === 0 ? (
          <p className="text-muted">This app declares none.</p>
        ) : (
          <Facts
            items={Object.fromEntries(
              parameters.map(([name, value]) => [name, <Code key={name}>{JSON.stringify(value)}</Code>]),
            )}
          />
        )}
      </Card>
      <Card title="Secrets" description="Their values are never shown." actions={change}>
        {app.secretNames.length === 0 ? (
          <p className="text-muted">None is set.</p>
        ) : (
          <p className="flex flex-wrap gap-2">
            {app.secretNames.map((name) => (
              <Code key={name}>{name}</Code>
            ))}
          </p>
        )}
      </Card>
    </div>
  )
}

function RemoveAppDialog({ app, onClose }: { app: AppStatus; onClose: () => void }): ReactNode {
  const router = useRouter()
  const remove = useCommand(trpc.removeApp.mutationOptions())
  const stateful = app.services.filter(({ kind }) => kind !== 'stateless').map(({ name }) => name)
  return (
    <ActionDialog
      title={`Remove ${app.name}`}
      description="Every service stops, and calls to it fail."
      submitLabel="Remove app"
      typeToConfirm={app.name}
      onSubmit={() => remove.submit({ app: app.name }).then(() => router.push(routes.apps()))}
      onClose={onClose}
    >
      {stateful.length > 0 && (
        <Notice tone="error">
          All the state of {stateful.join(', ')} is deleted for good. To keep a copy,{' '}
          <TextLink href={routes.backups({ app: app.name })} onClick={onClose}>
            back it up
          </TextLink>{' '}
          first.
        </Notice>
      )}
    </ActionDialog>
  )
}
