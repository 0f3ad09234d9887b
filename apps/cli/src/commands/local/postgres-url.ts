import { parseServers } from '@ripstop/host'

/** Checks the URL, and takes it out of what `ps` shows of this process. */
export function takePostgresUrl(url: string): string {
  const labels = parseServers(url).map(({ label }) => label)
  const line = process.argv.slice(2).join(' ')
  if (line.includes(url)) process.title = `ripstop ${line.replaceAll(url, labels.join())}`
  return url
}
