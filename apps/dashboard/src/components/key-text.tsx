import type { ReactNode } from 'react'
import { revealHidden } from '@/lib/value-text'

/** A key, id or name that a user chose: plain text with every space kept, cut off where its place ends. */
export function KeyText({ text }: { text: string }): ReactNode {
  const shown = revealHidden(text)
  return (
    <bdi
      title={shown}
      className="inline-block max-w-full truncate align-bottom font-mono text-xs leading-5 whitespace-pre [text-decoration:inherit]"
    >
      {shown}
    </bdi>
  )
}
