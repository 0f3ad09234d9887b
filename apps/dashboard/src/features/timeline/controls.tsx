'use client'
import { ChevronLeft, ChevronRight, Pause, Play, ZoomIn, ZoomOut } from 'lucide-react'
import type { ComponentProps, ReactNode } from 'react'
import { Button } from '@/components/ui/button'
import { Segmented } from '@/components/ui/form'
import { durationText, parseDuration } from '@/lib/format'
import { type Viewport } from './view'

const PRESETS = ['30s', '2m', '15m', '1h', '24h']

export function Controls({
  viewport: { range, isFollowing, show, follow, zoom, pan },
}: {
  viewport: Viewport
}): ReactNode {
  return (
    <>
      <div className="flex">
        <Step label="Earlier" icon={<ChevronLeft />} onClick={() => pan(-0.5)} />
        <Step label="Zoom out" icon={<ZoomOut />} onClick={() => zoom(2)} />
        <Step label="Zoom in" icon={<ZoomIn />} onClick={() => zoom(0.5)} />
        <Step label="Later" icon={<ChevronRight />} disabled={isFollowing} onClick={() => pan(0.5)} />
      </div>
      <Segmented
        label="Follow the last"
        options={PRESETS}
        value={isFollowing ? durationText(Math.round(range.to - range.from)) : undefined}
        onChange={(preset) => follow(parseDuration(preset))}
      />
      <Button
        size="sm"
        className="w-19"
        variant={isFollowing ? 'secondary' : 'primary'}
        icon={isFollowing ? <Pause /> : <Play />}
        onClick={() => (isFollowing ? show(range) : follow())}
      >
        {isFollowing ? 'Pause' : 'Follow'}
      </Button>
    </>
  )
}

function Step({ label, ...button }: { label: string } & ComponentProps<typeof Button>): ReactNode {
  return <Button variant="ghost" size="icon" aria-label={label} title={label} {...button} />
}
