'use client'
import { Ellipsis } from 'lucide-react'
import { DropdownMenu } from 'radix-ui'
import { useRef, type ReactNode } from 'react'
import { cn } from '@/lib/cn'
import { ActionButton } from './button'

export interface MenuAction {
  label: string
  hint?: string
  isDanger?: boolean
  onSelect: () => void
}

/** The commands of one row. Pass `false` for one that does not apply. */
export function ActionMenu({ label, actions }: { label: string; actions: (MenuAction | false)[] }): ReactNode {
  // It runs once the focus is back on the button, so that a dialog which it opens returns the focus there.
  const chosen = useRef<MenuAction>(undefined)
  function runChosen(): void {
    chosen.current?.onSelect()
    chosen.current = undefined
  }
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>
        <ActionButton variant="ghost" size="icon" aria-label={label} icon={<Ellipsis />} />
      </DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          align="end"
          sideOffset={4}
          collisionPadding={8}
          onCloseAutoFocus={runChosen}
          className="z-50 max-w-72 min-w-44 rounded-lg border bg-surface p-1 shadow-overlay"
        >
          {actions.map(
            (action) =>
              action && (
                <DropdownMenu.Item
                  key={action.label}
                  onSelect={() => (chosen.current = action)}
                  className="cursor-pointer rounded px-2 py-1.5 outline-none data-highlighted:bg-sunken"
                >
                  <div className={cn('font-medium', action.isDanger && 'text-error')}>{action.label}</div>
                  {action.hint && <div className="text-xs text-muted">{action.hint}</div>}
                </DropdownMenu.Item>
              ),
          )}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  )
}
