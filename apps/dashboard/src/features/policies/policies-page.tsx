'use client'
import type { PolicyStatus } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { Repeat } from 'lucide-react'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { AppLink, TextLink } from '@/components/links'
import { AppSelect } from '@/components/pickers'
import { LinkButton } from '@/components/ui/button'
import { figureColumn } from '@/components/ui/figure-column'
import { Card, Page } from '@/components/ui/layout'
import { Empty, Loaded, Notice } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { MINUTE_MS } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useMetrics } from '@/live/history'
import { trpc } from '@/live/trpc'
import { BreakerBadge } from './breaker'
import { ActiveFaultRules, AddFaultRuleButton } from './fault-rules'
import { budgetLeftOf, totalsOf, type PolicyTotals } from './policy-metrics'
import { PolicyPage } from './policy-page'
import { describeRetries, PolicyBadges } from './policy-summary'

export function PoliciesPage(): ReactNode {
  const [{ app, policy: name }, setQuery] = useUrlState()
  const policies = useQuery(trpc.policies.queryOptions({ app }, { refetchInterval: 1_000 }))
  const chosen = policies.data?.find((policy) => policy.name === name)
  if (chosen) return <PolicyPage key={`${chosen.app}/${chosen.name}`} policy={chosen} error={policies.error} />
  return (
    <Page
      title="Policies"
      description="How each app retries what fails. The counts cover the last minute."
      actions={
        <>
          <AppSelect
            placeholder="All apps"
            value={app}
            onChange={(next) => setQuery({ app: next, policy: undefined })}
          />
          <AddFaultRuleButton app={app} />
        </>
      }
    >
      {name !== undefined && policies.data && <Notice tone="warning">There is no policy named {name}.</Notice>}
      <ActiveFaultRules app={app} />
      <Card isFlush>
        <Loaded query={policies}>{(all) => <PolicyTable policies={all} />}</Loaded>
      </Card>
    </Page>
  )
}

interface Row {
  policy: PolicyStatus
  href: string
  totals: PolicyTotals | undefined
}

const COLUMNS: Column<Row>[] = [
  {
    header: 'Policy',
    sortBy: ({ policy }) => policy.name,
    cell: ({ policy, href }) => (
      <span className="flex items-center gap-2">
        <TextLink href={href}>{policy.name}</TextLink>
        <PolicyBadges policy={policy} />
      </span>
    ),
  },
  { header: 'App', sortBy: ({ policy }) => policy.app, cell: ({ policy }) => <AppLink app={policy.app} /> },
  { header: 'Breaker', cell: ({ policy }) => <BreakerBadge policy={policy} /> },
  { header: 'Strategy', className: 'max-md:hidden', cell: ({ policy }) => describeRetries(policy) },
  figureColumn('Calls', ({ totals }) => totals?.operations, { className: 'max-sm:hidden' }),
  figureColumn('Retries', ({ totals }) => totals?.retries, { className: 'max-sm:hidden' }),
  figureColumn('Failed', ({ totals }) => totals?.failed),
  figureColumn('Budget left', ({ policy }) => budgetLeftOf(policy), { className: 'max-sm:hidden' }),
]

function PolicyTable({ policies }: { policies: PolicyStatus[] }): ReactNode {
  const router = useRouter()
  const samples = useMetrics({ windowMs: MINUTE_MS }).data?.flatMap((frame) => frame.policies)
  const rows = policies
    .toSorted((a, b) => Number(a.isBuiltIn) - Number(b.isBuiltIn))
    .map((policy): Row => {
      const { app, name } = policy
      const own = samples?.filter((sample) => sample.app === app && sample.policy === name)
      return { policy, href: routes.policies({ app, policy: name }), totals: own && totalsOf(own) }
    })
  return (
    <Table
      label="Policies"
      rows={rows}
      columns={COLUMNS}
      rowKey={({ href }) => href}
      onRowClick={({ href }) => router.push(href)}
      empty={
        <Empty
          icon={<Repeat />}
          title="There are no policies yet"
          action={<LinkButton href={routes.apps()}>Deploy an app</LinkButton>}
        >
          Every app has policies for its transactions, sends and reminders, and may define its own.
        </Empty>
      }
    />
  )
}
