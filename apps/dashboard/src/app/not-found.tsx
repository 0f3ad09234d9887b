import { MapPinOff } from 'lucide-react'
import type { ReactNode } from 'react'
import { LinkButton } from '@/components/ui/button'
import { Empty } from '@/components/ui/states'
import { Standalone } from '@/features/frame/standalone'
import { routes } from '@/lib/routes'

export default function NotFound(): ReactNode {
  return (
    <Standalone title="No such page">
      <Empty
        icon={<MapPinOff />}
        title="There is no page at this address"
        action={<LinkButton href={routes.overview()}>Go to the overview</LinkButton>}
      />
    </Standalone>
  )
}
