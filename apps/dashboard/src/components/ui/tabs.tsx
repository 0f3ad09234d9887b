'use client'
import { Tabs as Primitive } from 'radix-ui'
import type { ReactNode } from 'react'
import { useUrlState } from '@/lib/use-url-state'

/** The open tab is kept in the URL, as `param`. Only its content is mounted. */
export function Tabs({
  label,
  param = 'tab',
  tabs,
}: {
  label: string
  param?: string
  tabs: { id: string; label: ReactNode; content: ReactNode }[]
}): ReactNode {
  const [query, setQuery] = useUrlState()
  const open = tabs.find((tab) => tab.id === query[param]) ?? tabs[0]
  return (
    <Primitive.Root value={open?.id} onValueChange={(id) => setQuery({ [param]: id })} className="min-w-0">
      <Primitive.List aria-label={label} className="flex gap-5 overflow-x-auto shadow-[inset_0_-1px_var(--color-line)]">
        {tabs.map((tab) => (
          <Primitive.Trigger
            key={tab.id}
            value={tab.id}
            className="flex h-9 items-center gap-1.5 border-b-2 border-transparent font-medium whitespace-nowrap text-muted -outline-offset-2 hover:text-ink data-[state=active]:border-accent data-[state=active]:text-ink"
          >
            {tab.label}
          </Primitive.Trigger>
        ))}
      </Primitive.List>
      {tabs.map((tab) => (
        <Primitive.Content key={tab.id} value={tab.id} className="mt-4 flex flex-col gap-4">
          {tab.content}
        </Primitive.Content>
      ))}
    </Primitive.Root>
  )
}
