import type { ReactNode } from 'react'

/** The keyboard's way to what a click on its table row does. */
export function RowButton({ onClick, children }: { onClick: () => void; children: ReactNode }): ReactNode {
  return (
    <button
      type="button"
      className="block max-w-full py-0.5 text-left font-medium hover:text-accent hover:underline"
      onClick={onClick}
    >
      {children}
    </button>
  )
}
