'use client'
import type { SampleInfo } from '@ripstop/control/types'
import type { AppStatus } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { Badge } from '@/components/ui/badge'
import { ActionButton } from '@/components/ui/button'
import { Card } from '@/components/ui/layout'
import { Loaded } from '@/components/ui/states'
import { compareNames, isUpgrading } from '@/lib/cluster'
import { routes } from '@/lib/routes'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

/** The samples that are broken on purpose have pre-release versions, which say how. */
function isBroken(sample: SampleInfo): boolean {
  return sample.version.includes('-')
}

/** Offers the next sound version to an app that runs a sample. */
export function NextSampleButton({ app }: { app: AppStatus }): ReactNode {
  const versions = useQuery(trpc.samples.queryOptions()).data?.filter((sample) => sample.app === app.name) ?? []
  const next = versions.find((sample) => !isBroken(sample) && compareNames(sample.version, app.version) > 0)
  const runsSample = versions.some((sample) => sample.version === app.version)
  return next && runsSample && !isUpgrading(app.upgrade) && <DeploySampleButton sample={next} app={app} />
}

function DeploySampleButton({ sample, app }: { sample: SampleInfo; app: AppStatus | undefined }): ReactNode {
  const router = useRouter()
  const deploy = useCommand(trpc.deploySample.mutationOptions(), { hasOwnPage: app !== undefined })
  const showProgress = (): void => router.push(routes.upgrade({ app: sample.app }))
  return (
    <ActionButton
      size="sm"
      variant={isBroken(sample) ? 'secondary' : 'primary'}
      aria-label={app ? `Upgrade to ${sample.version} of ${sample.app}` : `Deploy ${sample.app} ${sample.version}`}
      disabled={isUpgrading(app?.upgrade)}
      isBusy={deploy.isPending}
      onClick={() => deploy.run({ id: sample.id }, app && showProgress)}
    >
      {!app ? 'Deploy' : isBroken(sample) ? 'Upgrade to it' : `Upgrade to ${sample.version}`}
    </ActionButton>
  )
}

export function Samples(): ReactNode {
  const catalog = useQuery(trpc.samples.queryOptions())
  return (
    <Loaded query={catalog}>
      {(samples) => (
        <div className="grid grid-cols-1 items-start gap-4 xl:grid-cols-2">
          <SampleList
            title="Samples"
            description="Real apps, with traffic of their own."
            samples={samples.filter((sample) => !isBroken(sample))}
          />
          <SampleList
            title="Broken on purpose"
            description="Upgrade to one, to see how the cluster protects itself."
            samples={samples.filter(isBroken)}
          />
        </div>
      )}
    </Loaded>
  )
}

function SampleList({
  title,
  description,
  samples,
}: {
  title: string
  description: string
  samples: SampleInfo[]
}): ReactNode {
  const { apps } = useCluster()
  return (
    <Card title={title} description={description} isFlush>
      <ul className="divide-y">
        {samples.map((sample) => {
          const app = apps.find(({ name }) => name === sample.app)
          return (
            <li key={sample.id} className="flex items-center gap-4 px-4 py-3">
              <div className="min-w-0 grow">
                <p className="flex flex-wrap items-baseline gap-x-2 font-medium">
                  {sample.title}
                  <span className="text-xs font-normal text-muted">
                    {sample.app} {sample.version}
                  </span>
                </p>
                <p className="text-muted">{sample.description}</p>
              </div>
              {app?.version === sample.version ? (
                <Badge tone="ok">Running</Badge>
              ) : !app && isBroken(sample) ? (
                <Badge>Needs {sample.app}</Badge>
              ) : (
                <DeploySampleButton sample={sample} app={app} />
              )}
            </li>
          )
        })}
      </ul>
    </Card>
  )
}
