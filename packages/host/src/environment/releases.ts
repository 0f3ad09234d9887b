// Each release's code is evaluated under a file name of its own, so any stack trace tells whose code it shows.

export function filenameOfRelease(release: number): string {
  return `release-${release}/bundle.cjs`
}

/** The release of the first app frame in a stack trace, or of a script's URL. */
export function releaseIn(text: string | undefined): number | undefined {
  const digits = /(?:^|[ (]|file:\/\/\/?)(?:[A-Z]:)?[\\/]release-(\d+)[\\/]/.exec(text ?? '')?.[1]
  return digits === undefined ? undefined : Number(digits)
}

export interface AppFrame {
  release: number
  /** As a stack trace shows it: `at run (/release-3/app.ts:12:5)`. */
  place: string
}

/** The global under which the engine's thread offers `findAppFrame` to the inspector. */
export const FIND_APP_FRAME = '__ripstopFindAppFrame'
const DEEPEST_FRAME = 40

/** The innermost app code on the current stack. */
export function findAppFrame(): AppFrame | undefined {
  // oxlint-disable-next-line typescript/unbound-method -- It is only put back.
  const { prepareStackTrace, stackTraceLimit } = Error
  Error.stackTraceLimit = DEEPEST_FRAME
  const [raw, mapped] = [new Error(), new Error()]
  Error.stackTraceLimit = stackTraceLimit

  // Source maps may replace the bundle's name, so the release is read from the frames as V8 has them.
  Error.prepareStackTrace = (_, sites) => sites
  const sites = raw.stack as unknown as NodeJS.CallSite[]
  Error.prepareStackTrace = prepareStackTrace
  for (const [depth, site] of sites.entries()) {
    const release = releaseIn(site.getFileName() ?? undefined)
    if (release !== undefined) return { release, place: String(mapped.stack).split('\n')[depth + 1]?.trim() ?? '' }
  }
  return undefined
}
