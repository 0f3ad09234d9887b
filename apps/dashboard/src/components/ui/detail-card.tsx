'use client'
import { X } from 'lucide-react'
import { useEffect, useRef, type ReactNode } from 'react'
import { Button } from './button'
import { Card } from './layout'

/** The details of a chosen row. It takes the focus, which also brings it into view, and gives it back on closing. */
export function DetailCard({
  title,
  actions,
  onClose,
  children,
}: {
  title: string
  actions?: ReactNode
  onClose: () => void
  children: ReactNode
}): ReactNode {
  const panel = useRef<HTMLDivElement>(null)
  const opener = useRef<Element>(null)
  useEffect(() => {
    opener.current = document.activeElement
    panel.current?.focus()
  }, [])

  function close(): void {
    if (opener.current instanceof HTMLElement) opener.current.focus()
    onClose()
  }

  return (
    <div
      ref={panel}
      tabIndex={-1}
      className="min-w-0 scroll-mt-16 outline-none"
      // A dialog opened from here is outside the panel, and keeps its Escape to itself.
      onKeyDown={(event) => event.key === 'Escape' && event.currentTarget.contains(event.target as Node) && close()}
    >
      <Card
        title={title}
        actions={
          <>
            {actions}
            <Button variant="ghost" size="icon" aria-label="Close" icon={<X />} onClick={close} />
          </>
        }
      >
        <div className="flex flex-col gap-4">{children}</div>
      </Card>
    </div>
  )
}

export function DetailSection({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <section aria-label={title} className="min-w-0 border-t pt-3">
      <h3 className="mb-1 text-xs font-medium text-muted">{title}</h3>
      {children}
    </section>
  )
}
