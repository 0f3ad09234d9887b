import type { ReactNode } from 'react'

export function Logo(): ReactNode {
  return (
    <span className="flex items-center gap-2 text-base font-semibold tracking-tight">
      <img src="/icon.svg" alt="" className="size-5.5" />
      Ripstop
    </span>
  )
}

/** A page with no navigation, for when there is no cluster to show. */
export function Standalone({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <main className="mx-auto flex min-h-dvh max-w-md flex-col justify-center gap-6 p-4 pb-[15vh]">
      <title>{`${title} · Ripstop`}</title>
      <h1 className="self-center">
        <Logo />
      </h1>
      {children}
    </main>
  )
}
