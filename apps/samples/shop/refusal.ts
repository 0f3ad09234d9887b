/** An error whose `code` reaches the caller along with its message. */
export function refusal(code: string, message: string): Error {
  return Object.assign(new Error(message), { code })
}
