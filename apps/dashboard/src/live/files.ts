'use client'
import { useMutation } from '@tanstack/react-query'
import { showToast } from '@/components/ui/toast-store'
import { fetchControl } from './trpc'

/** Fetches one of the control plane's file routes, and throws its refusal as an error fit to show. */
export async function fetchFileRoute(url: string, init?: RequestInit): Promise<Response> {
  const response = await fetchControl(url, init)
  if (response.ok) return response
  // A proxy in between may answer with a page of its own.
  const body = (await response.json().catch(() => undefined)) as { error?: { message?: string } } | undefined
  throw new Error(body?.error?.message ?? `The server answered with status ${response.status}`)
}

interface Download {
  url: string
  filename: string
}

async function download({ url, filename }: Download): Promise<void> {
  const response = await fetchFileRoute(url)
  const blob = await response.blob().catch((cause: unknown) => {
    throw new Error('It was cut off before its end. Try again.', { cause })
  })
  const link = Object.assign(document.createElement('a'), { href: URL.createObjectURL(blob), download: filename })
  link.click()
  URL.revokeObjectURL(link.href)
}

/** Saves a file only once all of it has come. Unlike a plain link, it can say why a download failed. */
export function useDownload(): { start: (file: Download) => void; isPending: boolean } {
  const { mutate, isPending } = useMutation({
    mutationFn: download,
    onError: (error, { filename }) =>
      showToast({ tone: 'error', title: `${filename} was not saved`, detail: error.message }),
  })
  return { start: mutate, isPending }
}
