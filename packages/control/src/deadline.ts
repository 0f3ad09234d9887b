/** The promise's outcome, or `fallback` once `waitMs` has passed without one. */
export async function within<Result>(waitMs: number, promise: Promise<Result>, fallback: Result): Promise<Result> {
  let timer: NodeJS.Timeout | undefined
  const late = new Promise<Result>((resolve) => (timer = setTimeout(resolve, waitMs, fallback)))
  return Promise.race([promise, late]).finally(() => clearTimeout(timer))
}
