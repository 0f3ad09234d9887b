'use client'
import { useEffect, useState, type FormEvent, type ReactNode } from 'react'
import { Button } from '@/components/ui/button'
import { Field, Input } from '@/components/ui/form'
import { Card, Code } from '@/components/ui/layout'
import { Notice } from '@/components/ui/states'
import { Standalone } from '@/features/frame/standalone'

/** The page that was asked for, unless a crafted link would send the visitor to another site. */
function destination(): string {
  const next = new URLSearchParams(location.search).get('next') ?? '/'
  const url = URL.canParse(next, location.origin) ? new URL(next, location.origin) : undefined
  return url?.origin === location.origin ? url.href : '/'
}

/** Gives the reason if it failed. */
async function signIn(token: string): Promise<string | undefined> {
  try {
    const response = await fetch('/api/sign-in', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ token }),
    })
    return response.ok ? undefined : ((await response.json()) as { error: { message: string } }).error.message
  } catch {
    return 'The server did not answer. Is Ripstop still running?'
  }
}

export function SignInPage(): ReactNode {
  const [token, setToken] = useState('')
  const [error, setError] = useState<string>()
  const [isBusy, setBusy] = useState(false)
  const [isLinkSpent, setLinkSpent] = useState(false)
  useEffect(() => setLinkSpent(new URLSearchParams(location.search).get('reason') === 'link'), [])

  async function submit(event: FormEvent): Promise<void> {
    event.preventDefault()
    setBusy(true)
    const failure = await signIn(token)
    if (failure === undefined) return location.replace(destination())
    setError(failure)
    setBusy(false)
  }

  return (
    <Standalone title="Sign in">
      {isLinkSpent && (
        <Notice tone="warning" title="That link no longer works">
          A sign-in link works once, and for a day.
        </Notice>
      )}
      <Card>
        <form className="flex flex-col gap-4 p-2" onSubmit={(event) => void submit(event)}>
          <h2 className="text-base font-semibold">Sign in to the control plane</h2>
          <Field label="Token" error={error}>
            <Input
              type="password"
              required
              autoFocus
              className="h-9"
              value={token}
              onChange={(event) => setToken(event.target.value)}
            />
          </Field>
          <Button type="submit" variant="primary" className="h-9" isBusy={isBusy}>
            Sign in
          </Button>
          <p className="text-muted">
            Run <Code>ripstop sign-in</Code> for a link, or paste an admin or read token. The first admin token is in{' '}
            <Code>.ripstop/admin-token</Code>.
          </p>
        </form>
      </Card>
    </Standalone>
  )
}
