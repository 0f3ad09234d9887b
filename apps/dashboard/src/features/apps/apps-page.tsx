'use client'
import type { AppStatus } from '@ripstop/core'
import { Boxes, Upload } from 'lucide-react'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { AppLink, TextLink } from '@/components/links'
import { HealthBadge, StateBadge } from '@/components/status'
import { ActionButton, LinkButton } from '@/components/ui/button'
import { Dialog } from '@/components/ui/dialog'
import { openDialog } from '@/components/ui/dialog-host'
import { Card, Code, Page } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { RelativeTime } from '@/components/ui/time'
import { DeployForm } from '@/features/deploy/deploy-form'
import { recentTraffic } from '@/features/metrics/traffic'
import { allPartitions } from '@/lib/cluster'
import { formatCompact, formatCount } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useMetrics } from '@/live/history'
import { useCluster } from '@/live/status'
import { NextSampleButton, Samples } from './samples'

export function AppsPage(): ReactNode {
  return (
    <Page
      title="Apps"
      actions={
        <ActionButton icon={<Upload />} onClick={() => openDialog((onClose) => <UploadDialog onClose={onClose} />)}>
          Upload a bundle
        </ActionButton>
      }
    >
      <Card isFlush>
        <AppTable />
      </Card>
      <Samples />
    </Page>
  )
}

function AppTable(): ReactNode {
  const { apps } = useCluster()
  const frames = useMetrics({ windowMs: 10_000 }).data
  const callsOf = (app: AppStatus): number => recentTraffic(frames, (sample) => sample.app === app.name)?.calls ?? 0
  const columns: Column<AppStatus>[] = [
    { header: 'App', sortBy: (app) => app.name, cell: (app) => <AppLink app={app.name} /> },
    { header: 'Version', cell: (app) => app.version },
    {
      header: 'Health',
      sortBy: (app) => app.health,
      cell: (app) => <HealthBadge state={app.health} entity={app.name} />,
    },
    { header: 'Services', align: 'right', className: 'max-md:hidden', cell: (app) => app.services.length },
    {
      header: 'Partitions',
      align: 'right',
      className: 'max-md:hidden',
      cell: (app) => formatCount(allPartitions({ apps: [app] }).length),
    },
    {
      header: 'Calls/s',
      align: 'right',
      className: 'max-md:hidden',
      sortBy: callsOf,
      cell: (app) => formatCompact(callsOf(app)),
    },
    { header: 'Deployed', className: 'text-muted max-md:hidden', cell: (app) => <RelativeTime at={app.deployedAt} /> },
    {
      header: 'Last upgrade',
      className: 'max-md:hidden',
      cell: ({ name, upgrade }) =>
        upgrade ? (
          <TextLink href={routes.upgrade({ app: name })}>
            <StateBadge state={upgrade.state} />
          </TextLink>
        ) : (
          <span className="text-muted">None</span>
        ),
    },
    {
      header: 'Actions',
      isHeaderHidden: true,
      cell: (app) => (
        <div className="flex justify-end gap-2">
          <span className="flex max-md:hidden">
            <NextSampleButton app={app} />
          </span>
          <LinkButton size="sm" href={routes.upgrade({ app: app.name })}>
            Upgrade…
          </LinkButton>
        </div>
      ),
    },
  ]
  const empty = (
    <Empty icon={<Boxes />} title="No apps yet">
      Deploy a sample below, upload a bundle, or run <Code>ripstop deploy</Code> on your own folder.
    </Empty>
  )
  return <Table label="Apps" rows={apps} columns={columns} rowKey={(app) => app.name} empty={empty} />
}

function UploadDialog({ onClose }: { onClose: () => void }): ReactNode {
  const router = useRouter()
  return (
    <Dialog
      title="Upload a bundle"
      description="It creates the app, or upgrades the one of the same name."
      isWide
      onClose={onClose}
    >
      <DeployForm
        onStarted={({ action, app }) => {
          if (action === 'upgrade') router.push(routes.upgrade({ app }))
          onClose()
        }}
      />
    </Dialog>
  )
}
