import {
  Archive,
  Boxes,
  ChartGantt,
  Database,
  Dices,
  HeartPulse,
  KeyRound,
  LayoutDashboard,
  Lock,
  MailWarning,
  ScrollText,
  Server,
  ShieldCheck,
  Users,
  Zap,
  type LucideIcon,
} from 'lucide-react'
import { routes } from '@/lib/routes'

export interface PageEntry {
  label: string
  href: string
  Icon: LucideIcon
  /** Paths of the pages below it, which have no entry of their own. */
  below?: string[]
}

export const PAGE_GROUPS: Record<string, PageEntry[]> = {
  Cluster: [
    { label: 'Overview', href: routes.overview(), Icon: LayoutDashboard },
    { label: 'Apps', href: routes.apps(), Icon: Boxes, below: [routes.app(), routes.upgrade(), routes.partition()] },
    { label: 'Nodes', href: routes.nodes(), Icon: Server },
    { label: 'Health', href: routes.health(), Icon: HeartPulse },
    { label: 'Timeline', href: routes.timeline(), Icon: ChartGantt },
    { label: 'Events', href: routes.events(), Icon: ScrollText },
  ],
  Data: [
    { label: 'State', href: routes.state(), Icon: Database },
    { label: 'Locks', href: routes.locks(), Icon: Lock },
    { label: 'Actors', href: routes.actors(), Icon: Users },
  ],
  Resilience: [
    { label: 'Policies', href: routes.policies(), Icon: ShieldCheck },
    { label: 'Dead letters', href: routes.deadLetters(), Icon: MailWarning },
    { label: 'Faults', href: routes.faults(), Icon: Zap },
    { label: 'Chaos', href: routes.chaos(), Icon: Dices },
  ],
  Admin: [
    { label: 'Backups', href: routes.backups(), Icon: Archive },
    { label: 'Access', href: routes.access(), Icon: KeyRound },
  ],
}
