'use client'
import { X } from 'lucide-react'
import { Dialog as Primitive } from 'radix-ui'
import { useState, type FormEvent, type ReactNode } from 'react'
import { cn } from '@/lib/cn'
import { LinkedText } from '../message'
import { ActionButton, Button } from './button'
import { Field, Input } from './form'
import { Code } from './layout'
import { ErrorNotice } from './states'

interface DialogProps {
  title: string
  description?: ReactNode
  isWide?: boolean
  onClose: () => void
  children?: ReactNode
}

/** Open for as long as it is rendered, so what it holds starts afresh each time. */
export function Dialog({ title, description, isWide, onClose, children }: DialogProps): ReactNode {
  const [opener] = useState(() => document.activeElement)
  return (
    <Primitive.Root open onOpenChange={onClose}>
      <Primitive.Portal>
        <Primitive.Overlay className="fixed inset-0 z-40 overflow-y-auto bg-[rgb(8_10_15/0.55)] p-3 sm:pt-[10vh]">
          <Primitive.Content
            {...(!description && { 'aria-describedby': undefined })}
            onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
            // A dialog outlives the page under it, so a link in it has to close it.
            onClick={({ target }) => (target as Element).closest('a[href^="/"]') && onClose()}
            className={cn(
              'relative mx-auto flex flex-col gap-4 rounded-xl border bg-surface p-5 shadow-overlay outline-none',
              isWide ? 'max-w-3xl' : 'max-w-lg',
            )}
          >
            <div className="pr-8 wrap-anywhere">
              <Primitive.Title className="text-base font-semibold [&_a]:font-semibold">
                <LinkedText text={title} />
              </Primitive.Title>
              {description && (
                <Primitive.Description className="mt-1 text-muted">
                  {typeof description === 'string' ? <LinkedText text={description} /> : description}
                </Primitive.Description>
              )}
            </div>
            {children}
            <Button
              variant="ghost"
              size="icon"
              aria-label="Close"
              icon={<X />}
              className="absolute top-4 right-4"
              onClick={onClose}
            />
          </Primitive.Content>
        </Primitive.Overlay>
      </Primitive.Portal>
    </Primitive.Root>
  )
}

interface ActionDialogProps extends DialogProps {
  submitLabel: string
  isDanger?: boolean
  isDisabled?: boolean
  /** For an action that destroys data: the name that must be typed first. */
  typeToConfirm?: string
  /** The dialog closes when this resolves, and shows the error if it rejects. */
  onSubmit: () => Promise<unknown>
}

/** A form, or a plain confirmation, that runs one command. */
export function ActionDialog({
  submitLabel,
  isDanger,
  isDisabled,
  typeToConfirm,
  onSubmit,
  children,
  ...dialog
}: ActionDialogProps): ReactNode {
  const [typed, setTyped] = useState('')
  const [isBusy, setBusy] = useState(false)
  const [error, setError] = useState<Error>()
  const isConfirmed = typeToConfirm === undefined || typed.trim() === typeToConfirm

  async function submit(event: FormEvent): Promise<void> {
    event.preventDefault()
    // React carries an event through a portal, to any form that the dialog was rendered in.
    event.stopPropagation()
    setBusy(true)
    try {
      await onSubmit()
      dialog.onClose()
    } catch (thrown) {
      setError(thrown as Error)
      setBusy(false)
    }
  }

  return (
    <Dialog {...dialog}>
      <form className="flex flex-col gap-4" onSubmit={(event) => void submit(event)}>
        {children}
        {typeToConfirm !== undefined && (
          <Field
            label={
              <>
                Type <Code>{typeToConfirm}</Code> to confirm
              </>
            }
          >
            <Input value={typed} onChange={(event) => setTyped(event.target.value)} />
          </Field>
        )}
        <ErrorNotice error={error} />
        <div className="flex justify-end gap-2">
          <Button onClick={dialog.onClose}>Cancel</Button>
          <ActionButton
            type="submit"
            variant={isDanger || typeToConfirm ? 'danger' : 'primary'}
            disabled={isDisabled || !isConfirmed}
            isBusy={isBusy}
          >
            {submitLabel}
          </ActionButton>
        </div>
      </form>
    </Dialog>
  )
}
