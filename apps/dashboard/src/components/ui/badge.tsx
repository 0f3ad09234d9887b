import { CircleCheck, CircleDashed, CircleX, Info, LoaderCircle, TriangleAlert, type LucideIcon } from 'lucide-react'
import type { ComponentProps, ReactNode } from 'react'
import { cn } from '@/lib/cn'

export type Tone = 'neutral' | 'accent' | 'ok' | 'warning' | 'error' | 'busy'

/** Each tone has a shape of its own, so that colour is never the only sign. */
const TONES: Record<Tone, { Icon: LucideIcon; text: string; fill: string }> = {
  neutral: { Icon: CircleDashed, text: 'text-muted', fill: 'bg-sunken' },
  accent: { Icon: Info, text: 'text-accent', fill: 'bg-accent-soft' },
  ok: { Icon: CircleCheck, text: 'text-ok', fill: 'bg-ok-soft' },
  warning: { Icon: TriangleAlert, text: 'text-warning', fill: 'bg-warning-soft' },
  error: { Icon: CircleX, text: 'text-error', fill: 'bg-error-soft' },
  busy: { Icon: LoaderCircle, text: 'text-accent', fill: 'bg-accent-soft' },
}

export function toneFill(tone: Tone): string {
  return TONES[tone].fill
}

export function ToneIcon({ tone, label, className }: { tone: Tone; label?: string; className?: string }): ReactNode {
  const { Icon, text } = TONES[tone]
  return (
    <Icon
      aria-hidden={!label}
      aria-label={label}
      role={label && 'img'}
      className={cn(text, tone === 'busy' && 'animate-spin', className)}
    />
  )
}

/** `icon` replaces the tone's own, and `null` removes it. A neutral badge has none. */
export function Badge({
  tone = 'neutral',
  icon,
  className,
  children,
  ...props
}: ComponentProps<'span'> & { tone?: Tone; icon?: ReactNode }): ReactNode {
  const { text, fill } = TONES[tone]
  return (
    <span
      className={cn(
        'inline-flex h-5 shrink-0 items-center gap-1 rounded px-1.5 align-middle text-xs font-medium whitespace-nowrap [&_svg]:size-3',
        text,
        fill,
        className,
      )}
      {...props}
    >
      {icon === undefined ? tone !== 'neutral' && <ToneIcon tone={tone} /> : icon}
      {children}
    </span>
  )
}
