'use client'
import { cva, type VariantProps } from 'class-variance-authority'
import { Check, Copy, LoaderCircle } from 'lucide-react'
import Link from 'next/link'
import { useState, type ComponentProps, type ReactNode } from 'react'
import { cn } from '@/lib/cn'
import { READ_ONLY_HINT, useIsAdmin } from '@/live/session'
import { showToast } from './toast-store'

const buttonStyle = cva(
  'inline-flex shrink-0 items-center justify-center gap-1.5 rounded-md border font-medium whitespace-nowrap transition-colors disabled:cursor-not-allowed disabled:opacity-50',
  {
    variants: {
      variant: {
        primary: 'border-transparent bg-accent text-on-accent not-disabled:hover:bg-accent/90',
        secondary: 'border-line-strong bg-surface text-ink not-disabled:hover:bg-sunken',
        ghost: 'border-transparent text-muted not-disabled:hover:bg-sunken not-disabled:hover:text-ink',
        danger: 'border-error/40 bg-surface text-error not-disabled:hover:bg-error-soft',
      },
      size: { md: 'h-8 px-3 text-sm', sm: 'h-6.5 px-2 text-xs', icon: 'size-7' },
    },
    defaultVariants: { variant: 'secondary', size: 'md' },
  },
)

type ButtonStyle = VariantProps<typeof buttonStyle>
export type ButtonProps = ComponentProps<'button'> & ButtonStyle & { icon?: ReactNode; isBusy?: boolean }

export function Button({
  variant,
  size,
  icon,
  isBusy,
  className,
  children,
  disabled,
  ...props
}: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      disabled={disabled || isBusy}
      className={cn(buttonStyle({ variant, size }), className)}
      {...props}
    >
      {isBusy ? <LoaderCircle className="animate-spin" /> : icon}
      {children}
    </button>
  )
}

/** A button that changes the cluster. A read-only token sees it disabled, with the reason. */
export function ActionButton(props: ButtonProps): ReactNode {
  return useIsAdmin() ? <Button {...props} /> : <Button {...props} disabled title={READ_ONLY_HINT} />
}

export function LinkButton({
  variant,
  size,
  icon,
  className,
  children,
  ...props
}: ComponentProps<typeof Link> & ButtonStyle & { icon?: ReactNode }): ReactNode {
  return (
    <Link prefetch={false} className={cn(buttonStyle({ variant, size }), className)} {...props}>
      {icon}
      {children}
    </Link>
  )
}

export function CopyButton({ text, label = 'Copy' }: { text: string; label?: string }): ReactNode {
  const [isCopied, setCopied] = useState(false)
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text)
      setCopied(true)
      setTimeout(() => setCopied(false), 1_500)
    } catch {
      showToast({ tone: 'error', title: 'The browser refused to copy', detail: 'Select the text and copy it by hand.' })
    }
  }
  return (
    <Button
      variant="ghost"
      size="icon"
      aria-label={label}
      title={label}
      icon={isCopied ? <Check /> : <Copy />}
      onClick={() => void copy()}
    />
  )
}
