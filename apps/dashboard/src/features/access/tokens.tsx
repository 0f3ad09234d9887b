'use client'
import type { TokenInfo } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { KeyRound, Plus } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { Badge } from '@/components/ui/badge'
import { ActionButton } from '@/components/ui/button'
import { ActionDialog } from '@/components/ui/dialog'
import { Card, Code } from '@/components/ui/layout'
import { Empty, Loaded, Notice } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { formatDateTime } from '@/lib/format'
import { routes } from '@/lib/routes'
import { READ_ONLY_HINT, useIsAdmin, useSession } from '@/live/session'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import { CreateTokenDialog, describeScope, NewTokenDialog } from './create-token'

export function Tokens(): ReactNode {
  if (useIsAdmin()) return <TokenList />
  return (
    <Card>
      <Empty icon={<KeyRound />} title="Only an admin can see the tokens">
        {READ_ONLY_HINT}
      </Empty>
    </Card>
  )
}

function TokenList(): ReactNode {
  const session = useSession()
  const tokens = useQuery(trpc.tokens.queryOptions(undefined, { refetchInterval: 5_000 }))
  const revoke = useCommand(trpc.revokeToken.mutationOptions(), { success: 'Token revoked' })
  const [isCreating, setCreating] = useState(false)
  const [created, setCreated] = useState<string>()
  const [revoking, setRevoking] = useState<TokenInfo>()

  const columns: Column<TokenInfo>[] = [
    {
      header: 'Label',
      className: 'w-1/3 max-w-0 min-w-28',
      sortBy: ({ label }) => label,
      cell: ({ id, label }) => (
        <span className="flex items-center gap-2">
          <bdi className="truncate font-medium" title={label}>
            {label || id}
          </bdi>
          {id === session.id && (
            <Badge tone="accent" icon={null}>
              You
            </Badge>
          )}
        </span>
      ),
    },
    {
      header: 'Scope',
      sortBy: ({ scope }) => scope,
      cell: ({ scope }) => (
        <>
          <Code>{scope}</Code> <span className="ml-1 text-xs text-muted max-xl:hidden">{describeScope(scope)}</span>
        </>
      ),
    },
    { header: 'Id', className: 'font-mono text-xs max-md:hidden', cell: ({ id }) => id },
    {
      header: 'Created',
      className: 'max-md:hidden',
      sortBy: ({ createdAt }) => createdAt,
      cell: ({ createdAt }) => formatDateTime(createdAt),
    },
    {
      header: 'Actions',
      isHeaderHidden: true,
      align: 'right',
      cell: (token) => (
        <>
          <TextLink href={routes.access({ tab: 'audit', token: token.id })} className="mr-3 text-xs max-sm:hidden">
            Activity
          </TextLink>
          <ActionButton size="sm" variant="danger" onClick={() => setRevoking(token)}>
            Revoke
          </ActionButton>
        </>
      ),
    },
  ]

  return (
    <Card
      isFlush
      title="Tokens"
      description="Only a hash of each is stored, so a token cannot be shown again."
      actions={
        <ActionButton variant="primary" icon={<Plus />} onClick={() => setCreating(true)}>
          Create token
        </ActionButton>
      }
    >
      <Loaded query={tokens}>
        {(rows) => (
          <Table
            label="Tokens"
            rows={rows}
            columns={columns}
            rowKey={({ id }) => id}
            empty={
              <Empty icon={<KeyRound />} title="No token has been created">
                Give each program and person a token of their own, so that you can revoke one without the others.
              </Empty>
            }
          />
        )}
      </Loaded>
      {isCreating && <CreateTokenDialog onCreated={setCreated} onClose={() => setCreating(false)} />}
      {created && <NewTokenDialog token={created} onClose={() => setCreated(undefined)} />}
      {revoking && (
        <ActionDialog
          isDanger
          title={`Revoke ${revoking.label || revoking.id}?`}
          description="Whatever uses this token is refused from now on, and its open connections are closed. This cannot be undone."
          submitLabel="Revoke"
          onSubmit={() => revoke.submit({ id: revoking.id })}
          onClose={() => setRevoking(undefined)}
        >
          {revoking.id === session.id && <Notice tone="warning">You are signed in with this token.</Notice>}
        </ActionDialog>
      )}
    </Card>
  )
}
