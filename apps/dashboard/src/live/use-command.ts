'use client'
import type { Operation } from '@ripstop/core'
import { useMutation, type UseMutationOptions } from '@tanstack/react-query'
import { showToast } from '@/components/ui/toast-store'
import { queryClient } from './trpc'

export interface Command<Input, Output> {
  /** For a button: a failure becomes a toast. */
  run: (input: Input, onSuccess?: (output: Output) => void) => void
  /** For a form: rejects on failure, so that the form can show why. */
  submit: (input: Input) => Promise<Output>
  isPending: boolean
}

function isOperation(output: unknown): output is Operation {
  return typeof output === 'object' && output !== null && 'description' in output && 'state' in output
}

/**
 * A mutation with the usual aftermath: queries are refreshed, and an Operation gets a toast that follows it to its
 * end, unless it `hasOwnPage` that shows its progress. A command that gives no Operation is announced with `success`.
 */
export function useCommand<Output, Failure extends { message: string }, Input, Context>(
  options: UseMutationOptions<Output, Failure, Input, Context>,
  { success, hasOwnPage }: { success?: string; hasOwnPage?: boolean } = {},
): Command<Input, Output> {
  const { mutateAsync, isPending } = useMutation(options)
  async function submit(input: Input): Promise<Output> {
    const output = await mutateAsync(input)
    if (isOperation(output) && !hasOwnPage) showToast({ operation: output })
    else if (success) showToast({ tone: 'ok', title: success })
    void queryClient.invalidateQueries()
    return output
  }
  function run(input: Input, onSuccess?: (output: Output) => void): void {
    submit(input).then(onSuccess, (error: Failure) => showToast({ tone: 'error', title: error.message }))
  }
  return { run, submit, isPending }
}
