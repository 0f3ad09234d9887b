'use client'
import { Fragment, type ReactNode } from 'react'
import { Store, useStore } from '@/lib/store'

const current = new Store<{ key: number; content: ReactNode } | undefined>(undefined)
let nextKey = 0

/** Shows a dialog, in place of any other. It outlives the row that opened it, which live data may take away. */
export function openDialog(render: (onClose: () => void) => ReactNode): void {
  const key = nextKey++
  current.set({ key, content: render(() => current.get()?.key === key && current.set(undefined)) })
}

export function DialogHost(): ReactNode {
  const dialog = useStore(current)
  return dialog && <Fragment key={dialog.key}>{dialog.content}</Fragment>
}
