import { Pause, Play } from 'lucide-react'
import type { ReactNode } from 'react'
import { Button, type ButtonProps } from './button'

/** Holds a live view still, so that it can be read and acted on. */
export function PauseButton({
  isPaused,
  onChange,
  size,
}: {
  isPaused: boolean
  onChange: (isPaused: boolean) => void
  size?: ButtonProps['size']
}): ReactNode {
  return (
    <Button
      size={size}
      variant={isPaused ? 'primary' : 'secondary'}
      icon={isPaused ? <Play /> : <Pause />}
      onClick={() => onChange(!isPaused)}
    >
      {isPaused ? 'Resume' : 'Pause'}
    </Button>
  )
}
