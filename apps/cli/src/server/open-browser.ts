import { spawn } from 'node:child_process'

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer.exe' }

/** Does its best, silently: the link is printed anyway. */
export function openBrowser(url: string): void {
  const opener = OPENERS[process.platform]
  if (!opener && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) return
  spawn(opener ?? 'xdg-open', [url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref()
}
