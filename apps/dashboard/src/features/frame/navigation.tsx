'use client'
import type { ClusterStatus } from '@ripstop/core'
import { LogOut, Menu, Monitor, Moon, Search, Sun } from 'lucide-react'
import Link from 'next/link'
import { usePathname } from 'next/navigation'
import type { ReactNode } from 'react'
import { HEALTH_LABELS, HealthBadge } from '@/components/status'
import { Badge, ToneIcon } from '@/components/ui/badge'
import { Button } from '@/components/ui/button'
import { Dialog } from '@/components/ui/dialog'
import { openDialog } from '@/components/ui/dialog-host'
import { showToast } from '@/components/ui/toast-store'
import { isUpgrading } from '@/lib/cluster'
import { cn } from '@/lib/cn'
import { routes } from '@/lib/routes'
import { useStore } from '@/lib/store'
import { usePreference } from '@/lib/use-preference'
import { READ_ONLY_HINT, useIsAdmin } from '@/live/session'
import { connection } from '@/live/socket'
import { useCluster } from '@/live/status'
import { fetchControl } from '@/live/trpc'
import { openPalette } from './command-palette'
import { PAGE_GROUPS } from './pages'
import { Logo } from './standalone'
import { THEME_KEY, type Theme } from './theme'

export function Sidebar(): ReactNode {
  return (
    <aside
      aria-label="Sidebar"
      className="fixed inset-y-0 left-0 z-30 flex w-52 flex-col gap-3 border-r bg-surface p-3 max-lg:hidden"
    >
      <Link href={routes.overview()} className="px-2 pt-1.5 pb-1">
        <Logo />
      </Link>
      <button
        type="button"
        onClick={openPalette}
        className="flex h-8 shrink-0 items-center gap-2 rounded-md border bg-canvas px-2 text-muted hover:border-line-strong"
      >
        <Search />
        Find anything
        <kbd className="ml-auto font-sans text-2xs">{navigator.userAgent.includes('Mac') ? '⌘K' : 'Ctrl K'}</kbd>
      </button>
      <PageLinks className="-m-1 flex grow flex-col overflow-y-auto p-1" />
      <Footer />
    </aside>
  )
}

export function TopBar(): ReactNode {
  const { health } = useCluster()
  function openMenu(): void {
    openDialog((onClose) => (
      <Dialog title="Menu" onClose={onClose}>
        <PageLinks className="grid grid-cols-2" />
        <Footer />
      </Dialog>
    ))
  }
  return (
    <div className="flex h-12 items-center gap-2 border-b bg-surface px-3 lg:hidden">
      <Button variant="ghost" size="icon" aria-label="Menu" icon={<Menu className="size-5" />} onClick={openMenu} />
      <Link href={routes.overview()} className="mr-auto">
        <Logo />
      </Link>
      {health !== 'ok' && <HealthBadge state={health} entity="cluster" />}
      <Button
        variant="ghost"
        size="icon"
        aria-label="Find anything"
        icon={<Search className="size-4" />}
        onClick={openPalette}
      />
    </div>
  )
}

/** What needs attention, by the page that shows it. */
function pageMarks({ health, nodes, apps, faults, chaos }: ClusterStatus): Record<string, ReactNode> {
  const down = nodes.filter((node) => node.status === 'down').length
  return {
    [routes.health()]: health !== 'ok' && <ToneIcon tone={health} label={HEALTH_LABELS[health]} />,
    [routes.nodes()]: down > 0 && (
      <Badge tone="error" icon={null}>
        {down} down
      </Badge>
    ),
    [routes.apps()]: apps.some((app) => isUpgrading(app.upgrade)) && <ToneIcon tone="busy" label="Upgrading" />,
    [routes.faults()]: faults.length > 0 && (
      <Badge tone="warning" icon={null}>
        {faults.length} active
      </Badge>
    ),
    [routes.chaos()]: chaos && <ToneIcon tone="busy" label="Running" />,
  }
}

function PageLinks({ className }: { className: string }): ReactNode {
  const path = usePathname()
  const marks = pageMarks(useCluster())
  return (
    <nav aria-label="Pages" className={cn('gap-3', className)}>
      {Object.entries(PAGE_GROUPS).map(([group, pages]) => (
        <div key={group}>
          <p className="px-2 pb-1 text-2xs font-medium tracking-wide text-muted uppercase">{group}</p>
          {pages.map(({ label, href, Icon, below }) => (
            <Link
              key={href}
              href={href}
              aria-current={path === href || below?.includes(path) ? 'page' : undefined}
              className="flex h-9 items-center gap-2.5 rounded-md px-2 font-medium text-muted hover:bg-sunken hover:text-ink aria-[current]:bg-accent-soft aria-[current]:text-accent lg:h-7.5"
            >
              <Icon className="size-4" />
              <span className="grow">{label}</span>
              {marks[href]}
            </Link>
          ))}
        </div>
      ))}
    </nav>
  )
}

const THEMES: Record<Theme, { icon: ReactNode; next: Theme }> = {
  system: { icon: <Monitor />, next: 'dark' },
  dark: { icon: <Moon />, next: 'light' },
  light: { icon: <Sun />, next: 'system' },
}

function signOut(): void {
  fetchControl('/api/sign-out', { method: 'POST' }).then(
    () => location.assign('/sign-in'),
    (error: Error) => showToast({ tone: 'error', title: 'You are still signed in', detail: error.message }),
  )
}

function Footer(): ReactNode {
  const [theme, setTheme] = usePreference<Theme>(THEME_KEY, 'system')
  const isLive = useStore(connection).state === 'live'
  const isAdmin = useIsAdmin()
  const { icon, next } = THEMES[theme]
  const themeLabel = `Theme: ${theme}. Switch to ${next}`
  function switchTheme(): void {
    document.documentElement.dataset.theme = next
    setTheme(next)
  }
  return (
    <div className="flex items-center border-t pt-2 pl-2">
      <span className="mr-auto flex items-center gap-1.5 text-xs text-muted">
        <span className={cn('size-1.5 rounded-full', isLive ? 'bg-ok' : 'bg-error')} />
        {isLive ? 'Live' : 'Stale'}
        {!isAdmin && <Badge title={READ_ONLY_HINT}>Read-only</Badge>}
      </span>
      <Button
        variant="ghost"
        size="icon"
        aria-label={themeLabel}
        title={themeLabel}
        icon={icon}
        onClick={switchTheme}
      />
      <Button variant="ghost" size="icon" aria-label="Sign out" title="Sign out" icon={<LogOut />} onClick={signOut} />
    </div>
  )
}
