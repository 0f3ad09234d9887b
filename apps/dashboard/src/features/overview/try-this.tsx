'use client'
import type { ClusterStatus } from '@ripstop/core'
import { ArrowRightLeft, Gauge, Lock, PackageX, ServerOff, X } from 'lucide-react'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { ToneIcon } from '@/components/ui/badge'
import { Button } from '@/components/ui/button'
import { findPartition, primaryOf } from '@/lib/cluster'
import { routes } from '@/lib/routes'
import { usePreference } from '@/lib/use-preference'
import { READ_ONLY_HINT, useIsAdmin } from '@/live/session'
import { useCluster } from '@/live/status'
import { api } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

const APP = 'shop'
const BANK = 'shop/Bank/0'
const DEADLOCK_METHOD = 'useWrongLockOrder'
const DURATION_MS = 30_000

interface Step {
  title: string
  effect: string
  icon: ReactNode
  run: (status: ClusterStatus) => Promise<unknown>
  shownAt: string
  isEmbeddedOnly?: boolean
}

async function stopBankPrimary(status: ClusterStatus): Promise<unknown> {
  const bank = findPartition(status, BANK)
  const node = bank && primaryOf(bank.partition)?.node
  if (node === undefined) throw new Error('The bank has no primary just now. Heal any faults and try again.')
  return api.injectFault.mutate({ fault: { kind: 'stop-node', node }, durationMs: DURATION_MS })
}

async function causeDeadlocks(): Promise<void> {
  const result = await api.callMethod.mutate({
    app: APP,
    target: 'Bank',
    method: DEADLOCK_METHOD,
    args: `[${DURATION_MS}]`,
  })
  if (!result.isOk) throw new Error(result.error.message)
}

const STEPS: Step[] = [
  {
    title: 'Move a primary',
    effect: 'The bank changes nodes, and no call fails.',
    icon: <ArrowRightLeft />,
    run: () => api.movePrimary.mutate({ partition: BANK }),
    shownAt: routes.partition({ id: BANK, last: '30s' }),
  },
  {
    title: 'Kill a node',
    effect: 'The bank’s node dies for 30 s. Another takes over.',
    icon: <ServerOff />,
    run: stopBankPrimary,
    isEmbeddedOnly: true,
    shownAt: routes.partition({ id: BANK, last: '30s' }),
  },
  {
    title: 'Ship a broken version',
    effect: 'It fails the health check and rolls itself back.',
    icon: <PackageX />,
    run: () => api.deploySample.mutate({ id: 'shop-crashes-in-run', policy: { healthTimeoutMs: 10_000 } }),
    shownAt: routes.upgrade({ app: APP }),
  },
  {
    title: 'Cause a deadlock',
    effect: 'Transfers lock in the wrong order for 30 s.',
    icon: <Lock />,
    run: causeDeadlocks,
    shownAt: routes.locks({ app: APP }),
  },
  {
    title: 'Throttle payments',
    effect: 'For 30 s, retries back off and the breaker opens.',
    icon: <Gauge />,
    run: () =>
      api.injectFault.mutate({
        fault: { kind: 'rule', app: APP, target: { policy: 'payments' }, effect: 'throttle', share: 0.8, delayMs: 500 },
        durationMs: DURATION_MS,
      }),
    shownAt: routes.policies({ app: APP, policy: 'payments' }),
  },
]

/** Shown for the demo only: a user's own app may be called `shop` too, and must never be offered these. */
function hasDemo({ apps }: ClusterStatus): boolean {
  return apps.some(
    ({ name, services }) => name === APP && services.some(({ methods }) => methods.includes(DEADLOCK_METHOD)),
  )
}

export function TryThis(): ReactNode {
  const [visibility, setVisibility] = usePreference<'shown' | 'hidden'>('ripstop.tryThis', 'shown')
  const status = useCluster()
  if (!hasDemo(status)) return null
  if (visibility === 'hidden')
    return (
      <Button size="sm" variant="ghost" className="-my-2 self-end" onClick={() => setVisibility('shown')}>
        Show things to try
      </Button>
    )
  return (
    <section
      aria-labelledby="try-this"
      className="rounded-lg border border-accent/20 bg-accent-soft/60 px-3 pt-1.5 pb-3"
    >
      <div className="mb-1.5 flex items-center gap-2 pl-1">
        <h2 id="try-this" className="shrink-0 font-semibold">
          Try this
        </h2>
        <p className="text-xs text-muted max-sm:hidden">
          Each one runs the real action on the demo shop, then shows you what happened.
        </p>
        <Button
          variant="ghost"
          size="icon"
          className="ml-auto"
          aria-label="Hide things to try"
          icon={<X />}
          onClick={() => setVisibility('hidden')}
        />
      </div>
      <div className="flex gap-2 overflow-x-auto">
        {STEPS.filter((step) => !step.isEmbeddedOnly || status.mode === 'embedded').map((step) => (
          <StepButton key={step.title} step={step} />
        ))}
      </div>
    </section>
  )
}

function StepButton({ step }: { step: Step }): ReactNode {
  const router = useRouter()
  const status = useCluster()
  const isAdmin = useIsAdmin()
  const command = useCommand({ mutationFn: step.run }, { hasOwnPage: true })
  return (
    <button
      type="button"
      disabled={!isAdmin || command.isPending}
      title={isAdmin ? undefined : READ_ONLY_HINT}
      onClick={() => command.run(status, () => router.push(step.shownAt))}
      className="flex min-w-44 flex-1 flex-col rounded-md border bg-surface px-3 py-2 text-left -outline-offset-2 not-disabled:hover:border-accent disabled:opacity-60"
    >
      <span className="flex items-center gap-1.5 font-medium [&_svg]:text-accent">
        {command.isPending ? <ToneIcon tone="busy" /> : step.icon}
        {step.title}
      </span>
      <span className="text-xs text-muted">{step.effect}</span>
    </button>
  )
}
