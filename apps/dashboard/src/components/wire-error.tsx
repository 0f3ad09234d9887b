import type { WireError } from '@ripstop/core'
import type { ReactNode } from 'react'
import { LinkedText } from './message'
import { Code, CodeBlock } from './ui/layout'

/** An error from user code or the platform, with its code, its stack and its chain of causes. */
export function WireErrorDetail({ error, app }: { error: WireError; app?: string }): ReactNode {
  return (
    <div className="min-w-0">
      <p className="whitespace-pre-wrap wrap-anywhere">
        <Code>{error.code ?? error.name}</Code> <LinkedText text={error.message} app={app} />
      </p>
      {error.stack && (
        <details>
          <summary className="w-fit py-1 text-xs text-muted">Stack</summary>
          <CodeBlock>{error.stack}</CodeBlock>
        </details>
      )}
      {error.cause && (
        <div className="mt-1 border-l border-line-strong pl-2">
          <p className="text-xs text-muted">Caused by</p>
          <WireErrorDetail error={error.cause} app={app} />
        </div>
      )}
    </div>
  )
}
