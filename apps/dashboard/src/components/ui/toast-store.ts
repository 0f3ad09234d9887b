import type { Operation } from '@ripstop/core'
import { Store } from '@/lib/store'
import type { Tone } from './badge'

export type ToastContent = { tone: Tone; title: string; detail?: string } | { operation: Operation }
export type Toast = ToastContent & { key: string }

const MAX_TOASTS = 4

export const toasts = new Store<readonly Toast[]>([])
let nextKey = 0

export function showToast(content: ToastContent): void {
  const key = 'operation' in content ? content.operation.id : String(nextKey++)
  toasts.set([...toasts.get().filter((toast) => toast.key !== key), { ...content, key }].slice(-MAX_TOASTS))
}

export function dismissToast(key: string): void {
  toasts.set(toasts.get().filter((toast) => toast.key !== key))
}
