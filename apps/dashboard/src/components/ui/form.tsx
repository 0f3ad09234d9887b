'use client'
import { Search } from 'lucide-react'
import { ToggleGroup } from 'radix-ui'
import { createContext, use, useEffect, useId, useRef, useState, type ComponentProps, type ReactNode } from 'react'
import { cn } from '@/lib/cn'
import { parseDuration } from '@/lib/format'

const CONTROL =
  'min-w-0 max-w-full rounded-md border border-line-strong bg-surface px-2.5 text-sm text-ink placeholder:text-muted disabled:opacity-50 aria-invalid:border-error user-invalid:border-error'

/** What a field tells the control inside it, to tie that to its label and hint. */
const FieldContext = createContext<Pick<ComponentProps<'input'>, 'id' | 'aria-describedby' | 'aria-invalid'>>({})

export function Field({
  label,
  hint,
  error,
  className,
  children,
}: {
  label: ReactNode
  hint?: ReactNode
  error?: string
  className?: string
  children: ReactNode
}): ReactNode {
  const id = useId()
  const note = error ?? hint
  return (
    <div className={cn('flex min-w-0 flex-col gap-1', className)}>
      <label htmlFor={id} className="text-xs font-medium wrap-anywhere">
        {label}
      </label>
      <FieldContext value={{ id, 'aria-describedby': note ? `${id}-note` : undefined, 'aria-invalid': Boolean(error) }}>
        {children}
      </FieldContext>
      {note && (
        <p id={`${id}-note`} className={cn('text-xs', error ? 'text-error' : 'text-muted')}>
          {note}
        </p>
      )}
    </div>
  )
}

export function Input({ className, ...props }: ComponentProps<'input'>): ReactNode {
  return (
    <input
      autoComplete="off"
      spellCheck={false}
      {...use(FieldContext)}
      className={cn(CONTROL, 'h-8', className)}
      {...props}
    />
  )
}

export function Textarea({ className, ...props }: ComponentProps<'textarea'>): ReactNode {
  return (
    <textarea
      rows={3}
      spellCheck={false}
      {...use(FieldContext)}
      className={cn(CONTROL, 'py-1.5 font-mono text-xs', className)}
      {...props}
    />
  )
}

/** Holds text for `parseDuration`. Its form cannot be submitted while that text is unreadable. */
export function DurationInput({
  value,
  onChange,
  ...props
}: Omit<ComponentProps<'input'>, 'value' | 'onChange'> & {
  value: string
  onChange: (text: string) => void
}): ReactNode {
  const input = useRef<HTMLInputElement>(null)
  useEffect(() => {
    const isReadable = value === '' || parseDuration(value) !== undefined
    input.current?.setCustomValidity(isReadable ? '' : 'Give a number and a unit, such as 500ms, 5s, 2m or 1h.')
  }, [value])
  return <Input ref={input} value={value} onChange={(event) => onChange(event.target.value)} {...props} />
}

export type Option<Value extends string> = Value | { value: Value; label: string }

function labelled<Value extends string>(options: readonly Option<Value>[]): { value: Value; label: string }[] {
  return options.map((option) => (typeof option === 'string' ? { value: option, label: option } : option))
}

type SelectProps<Value extends string> = Omit<ComponentProps<'select'>, 'value' | 'onChange'> & {
  value: Value | undefined
  onChange: (value: Value) => void
  options: readonly Option<Value>[]
  /** The label of a first option whose value is '', such as "All apps". */
  placeholder?: string
}

/** A longer list is filled in only when the pointer or the focus reaches it, since it would slow its page down. */
const EAGER_OPTIONS = 100

export function Select<Value extends string>({
  value,
  onChange,
  options,
  placeholder,
  className,
  ...props
}: SelectProps<Value>): ReactNode {
  const [isReached, setReached] = useState(false)
  const isWhole = isReached || options.length <= EAGER_OPTIONS
  const choices = labelled(options).filter((choice) => isWhole || choice.value === value)
  // A shared link may name something that is gone. Showing another option in its place would mislead.
  if (value && !choices.some((choice) => choice.value === value)) choices.push({ value, label: value })
  return (
    <select
      {...use(FieldContext)}
      value={value ?? ''}
      onChange={(event) => onChange(event.target.value as Value)}
      onFocus={() => setReached(true)}
      onPointerEnter={() => setReached(true)}
      className={cn(CONTROL, 'h-8 px-2', className)}
      {...props}
    >
      {placeholder !== undefined && <option value="">{placeholder}</option>}
      {choices.map((choice) => (
        <option key={choice.value} value={choice.value}>
          {choice.label}
        </option>
      ))}
    </select>
  )
}

export function Checkbox({
  checked,
  onChange,
  disabled,
  children,
}: {
  checked: boolean
  onChange: (checked: boolean) => void
  disabled?: boolean
  children: ReactNode
}): ReactNode {
  return (
    <label className="inline-flex min-h-6 items-center gap-2">
      <input
        type="checkbox"
        className="size-3.5"
        checked={checked}
        disabled={disabled}
        onChange={(event) => onChange(event.target.checked)}
      />
      {children}
    </label>
  )
}

/** The field owns its text while it has the focus, so `value` may lag behind it, as the URL does. */
export function SearchInput({
  label,
  value = '',
  onChange,
  className,
}: {
  label: string
  value: string | undefined
  onChange: (text: string) => void
  className?: string
}): ReactNode {
  const input = useRef<HTMLInputElement>(null)
  useEffect(() => {
    if (input.current && input.current !== document.activeElement) input.current.value = value
  }, [value])
  return (
    <div className={cn('relative w-56 max-w-full', className)}>
      <Search className="pointer-events-none absolute top-2.25 left-2.5 text-muted" />
      <Input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        className="w-full pl-8"
        onChange={(event) => onChange(event.target.value)}
      />
    </div>
  )
}

/** One of a few choices, all in view. */
export function Segmented<Value extends string>({
  label,
  value,
  onChange,
  options,
}: {
  label: string
  value: Value | undefined
  onChange: (value: Value) => void
  options: readonly Option<Value>[]
}): ReactNode {
  return (
    <ToggleGroup.Root
      type="single"
      aria-label={label}
      value={value ?? ''}
      onValueChange={(next) => next && onChange(next as Value)}
      className="inline-flex w-fit max-w-full flex-wrap gap-0.5 rounded-md border bg-sunken p-0.5"
    >
      {labelled(options).map((option) => (
        <ToggleGroup.Item
          key={option.value}
          value={option.value}
          className="h-6.5 rounded px-2 text-xs font-medium whitespace-nowrap text-muted hover:text-ink data-[state=on]:bg-surface data-[state=on]:text-ink data-[state=on]:shadow-xs data-[state=on]:ring-1 data-[state=on]:ring-line-strong"
        >
          {option.label}
        </ToggleGroup.Item>
      ))}
    </ToggleGroup.Root>
  )
}

export function CheckboxGroup({
  label,
  hint,
  options,
  value,
  onChange,
}: {
  label: string
  hint?: string
  options: readonly string[]
  value: readonly string[]
  onChange: (value: string[]) => void
}): ReactNode {
  return (
    <fieldset className="min-w-0">
      <legend className="mb-1 text-xs font-medium">{label}</legend>
      <div className="flex flex-wrap gap-x-4">
        {options.map((option) => (
          <Checkbox
            key={option}
            checked={value.includes(option)}
            onChange={(isChecked) =>
              onChange(isChecked ? [...value, option] : value.filter((other) => other !== option))
            }
          >
            {option}
          </Checkbox>
        ))}
      </div>
      {hint && <p className="mt-1 text-xs text-muted">{hint}</p>}
    </fieldset>
  )
}
