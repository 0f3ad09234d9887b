// Each release's code is evaluated under a file name of its own, so any stack trace tells whose code it shows.

export function filenameOfRelease(release: number): string {
  return `release-${release}/bundle.cjs`
}

/** The release of the first app frame in a stack trace, or of a script's URL. */
export function releaseIn(text: string | undefined): number | undefined {
  const digits = /(?:^|[ (]|file:\/\/\/?)(?:[A-Z]:)?[\\/]release-(\d+)[\\/]/.exec(text ?? '')?.[1]
  return digits === undefined ? undefined : Number(digits)
}
