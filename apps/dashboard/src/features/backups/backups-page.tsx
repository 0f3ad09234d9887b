'use client'
import type { AppStatus, ServiceStatus } from '@ripstop/core'
import { Archive, Download } from 'lucide-react'
import type { ReactNode } from 'react'
import { AppLink } from '@/components/links'
import { ActionButton } from '@/components/ui/button'
import { Card, Page } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { plural } from '@/lib/format'
import { withQuery } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useDownload } from '@/live/files'
import { serverNow } from '@/live/server-clock'
import { useCluster } from '@/live/status'
import { RestoreCard } from './restore-card'

const COLUMNS: Column<AppStatus>[] = [
  { header: 'App', cell: ({ name }) => <AppLink app={name} /> },
  { header: 'Version', className: 'max-sm:hidden', cell: ({ version }) => version },
  { header: 'State', className: 'w-full whitespace-normal', cell: (app) => <Coverage app={app} /> },
  { header: 'Actions', isHeaderHidden: true, align: 'right', cell: ({ name }) => <DownloadButton app={name} /> },
]

export function BackupsPage(): ReactNode {
  const [query] = useUrlState()
  return (
    <Page
      title="Backups"
      description="A backup is one checksummed file with an app’s code, parameters and state. It holds no secrets."
    >
      <div className="grid grid-cols-1 items-start gap-4 xl:grid-cols-2">
        <Card
          isFlush
          title="Back up"
          description="Taken at one moment across all partitions, while the app keeps running."
        >
          <Table
            label="Apps"
            rows={useCluster().apps}
            columns={COLUMNS}
            rowKey={({ name }) => name}
            isSelected={({ name }) => name === query.app}
            empty={
              <Empty icon={<Archive />} title="There is no app to back up">
                A backup restores into an empty cluster too.
              </Empty>
            }
          />
        </Card>
        <RestoreCard />
      </div>
    </Page>
  )
}

function Coverage({ app }: { app: AppStatus }): ReactNode {
  const stateful = app.services.filter(({ kind }) => kind !== 'stateless')
  const persisted = stateful.flatMap((service): ServiceStatus['partitions'] =>
    service.persisted ? service.partitions : [],
  )
  const volatile = stateful.filter((service) => !service.persisted).map(({ name }) => name)
  return (
    <>
      {plural(persisted.length, 'partition')}
      {volatile.length > 0 && (
        <span className="block text-xs text-muted">Not persisted, so left out: {volatile.join(', ')}</span>
      )}
    </>
  )
}

function DownloadButton({ app }: { app: string }): ReactNode {
  const download = useDownload()
  function start(): void {
    const stamp = new Date(serverNow()).toISOString().replace(/[-:]|\.\d+/g, '')
    download.start({ url: withQuery('/api/backup', { app }), filename: `${app}-${stamp}.tar` })
  }
  return (
    <ActionButton
      size="sm"
      aria-label={`Download a backup of ${app}`}
      icon={<Download />}
      isBusy={download.isPending}
      onClick={start}
    >
      Download
    </ActionButton>
  )
}
