import type { AppStatus } from '@ripstop/core'
import type { ReactNode } from 'react'
import { LinkedText } from '@/components/message'
import { Waiting } from '@/components/status'
import { LinkButton } from '@/components/ui/button'
import { Notice } from '@/components/ui/states'
import { isUpgrading } from '@/lib/cluster'
import { routes } from '@/lib/routes'

/** Renders nothing unless the app is in the middle of an upgrade. */
export function UpgradeNotice({ app: { name, upgrade } }: { app: AppStatus }): ReactNode {
  if (!isUpgrading(upgrade)) return null
  const { state, fromVersion, toVersion, domains, waiting } = upgrade
  const progress = `${domains.filter(({ step }) => step === 'done').length} of ${domains.length} domains done`
  const title =
    state === 'rollingBack'
      ? `${name} is rolling back from ${toVersion} to ${fromVersion}`
      : state === 'paused'
        ? `The upgrade of ${name} to ${toVersion} is paused, with ${progress}`
        : `${name} is upgrading to ${toVersion}, with ${progress}`
  return (
    <Notice
      tone={state === 'rollingForward' ? 'busy' : 'warning'}
      title={<LinkedText text={title} app={name} />}
      action={
        <LinkButton size="sm" href={routes.upgrade({ app: name })}>
          See progress
        </LinkButton>
      }
    >
      {/* Always a line tall, so that the page below holds still between two waits. */}
      <p className="min-h-5">{waiting && <Waiting wait={waiting} />}</p>
    </Notice>
  )
}
