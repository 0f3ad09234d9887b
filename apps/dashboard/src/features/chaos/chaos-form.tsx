'use client'
import { useState, type ReactNode } from 'react'
import { ActionDialog } from '@/components/ui/dialog'
import { CheckboxGroup, DurationInput, Field, Input } from '@/components/ui/form'
import { parseDuration } from '@/lib/format'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

function unlessEmpty(names: string[]): string[] | undefined {
  return names.length === 0 ? undefined : names
}

export function StartChaosDialog({ onStarted, onClose }: { onStarted: () => void; onClose: () => void }): ReactNode {
  const status = useCluster()
  const start = useCommand(trpc.startChaos.mutationOptions())
  const [duration, setDuration] = useState('2m')
  const [pause, setPause] = useState('')
  const [stabilize, setStabilize] = useState('')
  const [seed, setSeed] = useState('')
  const [apps, setApps] = useState<string[]>([])
  const [nodes, setNodes] = useState<string[]>([])

  async function submit(): Promise<void> {
    await start.submit({
      durationMs: parseDuration(duration),
      pauseMs: parseDuration(pause),
      stabilizeTimeoutMs: parseDuration(stabilize),
      seed: seed === '' ? undefined : Number(seed),
      apps: unlessEmpty(apps),
      nodes: unlessEmpty(nodes),
    })
    onStarted()
  }

  return (
    <ActionDialog
      title="Start Chaos"
      description="It injects real faults into this cluster, and waits for it to be whole again after each. It never causes quorum loss or data loss by itself."
      submitLabel="Start"
      onSubmit={submit}
      onClose={onClose}
    >
      <div className="grid grid-cols-2 gap-4">
        <Field label="Duration">
          <DurationInput required value={duration} onChange={setDuration} />
        </Field>
        <Field label="Seed">
          <Input
            type="number"
            min={0}
            placeholder="Random"
            value={seed}
            onChange={(event) => setSeed(event.target.value)}
          />
        </Field>
        <Field label="Pause between rounds">
          <DurationInput placeholder="Default" value={pause} onChange={setPause} />
        </Field>
        <Field label="Time allowed to recover">
          <DurationInput placeholder="Default" value={stabilize} onChange={setStabilize} />
        </Field>
      </div>
      {status.apps.length > 0 && (
        <CheckboxGroup
          label="Only these apps"
          options={status.apps.map(({ name }) => name)}
          value={apps}
          onChange={setApps}
        />
      )}
      <CheckboxGroup
        label="Only these nodes"
        hint="With none ticked, all of them are fair game."
        options={status.nodes.map(({ name }) => name)}
        value={nodes}
        onChange={setNodes}
      />
    </ActionDialog>
  )
}
