import { hash } from 'node:crypto'
import type { AppLoader } from '@ripstop/engine/contracts'
import { bundleApp, describeBundle, evaluateBundle } from '@ripstop/host/bundler'
import { describeApp, type App } from '@ripstop/sdk'
import type { Scheduler } from './scheduler.js'

/** An app, or the path of its folder or file. */
export type AppSource = App | string

/** Loads real bundles, and stand-ins for apps that were given as objects. */
export class VirtualApps implements AppLoader {
  private readonly standIns = new Map<string, App>()

  constructor(private readonly scheduler: Scheduler) {}

  async bundleOf(source: AppSource): Promise<string> {
    if (typeof source === 'string') return this.scheduler.outside(() => bundleApp(source))
    const known = [...this.standIns].find(([, app]) => app === source)
    const bundle = known?.[0] ?? `// Stands in for app object ${this.standIns.size}, ${source.name} ${source.version}`
    this.standIns.set(bundle, source)
    return bundle
  }

  async inspect(bundle: string): ReturnType<AppLoader['inspect']> {
    const app = this.standIns.get(bundle)
    return app ? { manifest: describeApp(app), codeHash: hash('sha256', bundle) } : describeBundle(bundle)
  }

  load(bundle: string, release: number): App {
    return this.standIns.get(bundle) ?? evaluateBundle(bundle, `release-${release}/bundle.cjs`)
  }

  /** Nothing supervises a simulation, so there is nobody to tell. */
  enter(): void {}
}
