'use client'
import type { AppStatus, NodeStatus, ReplicaStatus, ServiceStatus } from '@ripstop/core'
import { Boxes } from 'lucide-react'
import type { CSSProperties, ReactNode, SyntheticEvent } from 'react'
import { AppLink, NodeLink, ServiceLink, TextLink } from '@/components/links'
import { ReplicaChip, ReplicaLegend } from '@/components/replica-chip'
import { HealthBadge, HealthMark, NodeBadge } from '@/components/status'
import { LinkButton } from '@/components/ui/button'
import { Card } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { compareNames, isUpgrading } from '@/lib/cluster'
import { cn } from '@/lib/cn'
import { formatCount, plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useCluster } from '@/live/status'

/** A service with more partitions gets counts, and chips for only a few replicas that need attention. */
const MAX_CHARTED_PARTITIONS = 32
const MAX_EXCEPTIONS = 6

const ROW_HEADER = 'sticky left-0 z-10 border-t px-3 text-left font-normal sm:px-4'

function isSummed({ partitions }: ServiceStatus): boolean {
  return partitions.length > MAX_CHARTED_PARTITIONS
}

/** Rings all replicas of the partition under the pointer. It bypasses React, which would render every chip again. */
function markRelated({ currentTarget, target }: SyntheticEvent): void {
  const partition = (target as HTMLElement).dataset.partition
  for (const chip of currentTarget.querySelectorAll<HTMLElement>('[data-partition]')) {
    chip.toggleAttribute('data-related', chip.dataset.partition === partition)
  }
}

export function ClusterMap(): ReactNode {
  const { apps, nodes: unordered } = useCluster()
  const nodes = unordered.toSorted((a, b) => compareNames(a.faultDomain, b.faultDomain) || compareNames(a.name, b.name))
  // A phone has room for five columns of chips, so that a node which is down is not off the screen. Counts need more.
  const hasCounts = apps.some(({ services }) => services.some(isSummed))
  const widths = {
    '--wide': `${140 + nodes.length * 104}px`,
    '--narrow': `${104 + nodes.length * (hasCounts ? 104 : 50)}px`,
  }
  return (
    <Card
      title="Cluster map"
      isFlush
      actions={apps.length > 0 && <ReplicaLegend hasNewVersion={apps.some((app) => isUpgrading(app.upgrade))} />}
    >
      <div
        role="group"
        aria-label="Replicas by node"
        tabIndex={0}
        className="relative max-h-[70vh] overflow-auto -outline-offset-2"
        onPointerOver={markRelated}
        onPointerLeave={markRelated}
        onFocus={markRelated}
      >
        <table
          aria-label="Replicas by node"
          className="w-full min-w-(--narrow) table-fixed border-separate border-spacing-0 max-sm:text-xs sm:min-w-(--wide)"
          style={widths as CSSProperties}
        >
          <thead className="sticky top-0 z-20 bg-surface">
            <tr>
              <th
                scope="col"
                className="sticky left-0 z-10 w-26 bg-surface px-3 pb-2.5 text-left align-bottom text-xs font-medium text-muted sm:w-40 sm:px-4"
              >
                Service
              </th>
              {nodes.map((node) => (
                <NodeHeader key={node.name} node={node} />
              ))}
            </tr>
          </thead>
          {apps.map((app) => (
            <AppRows key={app.name} app={app} nodes={nodes} />
          ))}
        </table>
      </div>
      {apps.length === 0 && (
        <div className="border-t">
          <Empty
            icon={<Boxes />}
            title="No apps yet"
            action={
              <LinkButton variant="primary" href={routes.apps()}>
                Deploy an app
              </LinkButton>
            }
          >
            Deploy a sample with one click, and its replicas appear here.
          </Empty>
        </div>
      )}
    </Card>
  )
}

function NodeHeader({ node }: { node: NodeStatus }): ReactNode {
  const isUsual = node.status === 'up' && node.activation === 'active'
  return (
    <th
      scope="col"
      className={cn(
        'overflow-hidden border-l py-2.5 pl-1 text-left align-top font-normal sm:px-2.5',
        node.status === 'down' && 'bg-error-soft',
      )}
    >
      <div className="flex items-center gap-x-1.5 max-sm:flex-wrap max-sm:text-2xs max-sm:[&_a]:whitespace-normal">
        <NodeLink node={node.name} />
        <HealthMark state={node.health} entity={node.name} />
      </div>
      <div
        className="truncate text-xs text-muted max-sm:hidden"
        title={`Fault domain ${node.faultDomain}, upgrade domain ${node.upgradeDomain}`}
      >
        FD {node.faultDomain} · UD {node.upgradeDomain}
      </div>
      <div className={cn('flex h-5 items-center text-xs text-muted max-sm:[&_svg]:hidden', isUsual && 'max-sm:hidden')}>
        {isUsual ? plural(node.primaries, 'primary', 'primaries') : <NodeBadge node={node} />}
      </div>
    </th>
  )
}

function AppRows({ app, nodes }: { app: AppStatus; nodes: NodeStatus[] }): ReactNode {
  return (
    <tbody>
      <tr>
        <th scope="rowgroup" colSpan={nodes.length + 1} className="border-t bg-canvas text-left font-normal">
          <span className="sticky left-0 inline-flex h-8 items-center gap-2 px-3 align-middle sm:px-4">
            <AppLink app={app.name} />
            <span className="text-xs text-muted">{app.version}</span>
            <HealthBadge state={app.health} entity={app.name} />
          </span>
        </th>
      </tr>
      {app.services.map((service) => (
        <ServiceRow key={service.name} app={app} service={service} nodes={nodes} />
      ))}
    </tbody>
  )
}

interface Placed {
  partition: string
  index: number
  replica: ReplicaStatus
}

function ServiceRow({
  app,
  service,
  nodes,
}: {
  app: AppStatus
  service: ServiceStatus
  nodes: NodeStatus[]
}): ReactNode {
  const placed = service.partitions.flatMap(({ id, replicas }, index) =>
    replicas.map((replica): Placed => ({ partition: id, index, replica })),
  )
  const count = service.partitions.length
  const chip = ({ partition, index, replica }: Placed): ReactNode => (
    <ReplicaChip
      key={partition}
      partition={partition}
      replica={replica}
      isStateless={service.kind === 'stateless'}
      isNewVersion={isUpgrading(app.upgrade) && replica.version !== app.upgrade.fromVersion}
      suffix={count > 1 ? String(index) : ''}
    />
  )
  return (
    <tr>
      <th scope="row" className={cn(ROW_HEADER, 'bg-surface py-1.5 pr-1 sm:pr-1')}>
        <div className="flex items-center gap-1.5">
          <span className="truncate">
            <ServiceLink app={app.name} service={service.name} />
          </span>
          <HealthMark state={service.health} entity={`${app.name}/${service.name}`} />
        </div>
        <div className="truncate text-xs text-muted">
          {service.isDormant ? 'dormant' : service.kind}
          {count > 1 && `, ${plural(count, 'partition')}`}
        </div>
      </th>
      {nodes.map((node) => {
        const here = placed.filter(({ replica }) => replica.node === node.name)
        return (
          <td
            key={node.name}
            className={cn('border-t border-l px-1.5 py-2 sm:px-2.5', node.status === 'down' && 'bg-error-soft/40')}
          >
            {isSummed(service) ? (
              <Summary here={here} chip={chip} node={node.name} />
            ) : (
              <div className="flex flex-wrap gap-1">{here.map(chip)}</div>
            )}
          </td>
        )
      })}
    </tr>
  )
}

function Summary({
  here,
  chip,
  node,
}: {
  here: Placed[]
  chip: (placed: Placed) => ReactNode
  node: string
}): ReactNode {
  const serving = here.filter(({ replica }) => replica.state !== 'down')
  const primaries = serving.filter(({ replica }) => replica.role === 'primary').length
  const exceptions = here.filter(({ replica }) => replica.state !== 'ready' || replica.health !== 'ok')
  return (
    <div className="flex flex-col gap-1 text-xs tabular-nums">
      <span>
        <span className="block font-medium">{plural(primaries, 'primary', 'primaries')}</span>
        <span className="text-muted">{plural(serving.length - primaries, 'secondary', 'secondaries')}</span>
      </span>
      {exceptions.length > 0 && (
        <div className="flex flex-wrap gap-1">{exceptions.slice(0, MAX_EXCEPTIONS).map(chip)}</div>
      )}
      {exceptions.length > MAX_EXCEPTIONS && (
        <TextLink href={routes.nodes({ node })}>and {formatCount(exceptions.length - MAX_EXCEPTIONS)} more</TextLink>
      )}
    </div>
  )
}
