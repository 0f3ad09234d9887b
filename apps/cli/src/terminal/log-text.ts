/** Where the frames of Ripstop's own code point, whichever copy of it wrote them. */
const OWN_FRAME = /\/dist\/server\/|[ (]node:|\(<anonymous>\)$/

/** A log line for a person: a stack trace goes below it, and any other data beside it. */
export function logText(message: string, data: unknown): string {
  const { stack, name: _name, message: _message, ...rest } = Object(data) as Record<string, unknown>
  if (typeof stack !== 'string') {
    return withoutOwnFrames(data === undefined ? message : `${message} ${JSON.stringify(data)}`)
  }
  // The message has often said what the trace's heading would.
  const [heading = '', ...frames] = stack.split(/\n(?= +at )/)
  const isSaid = message.includes(heading.replace(/^\w*Error: /, ''))
  const first = Object.keys(rest).length > 0 ? `${message} ${JSON.stringify(rest)}` : message
  return withoutOwnFrames([first, ...(isSaid ? [] : [heading]), ...frames].join('\n'))
}

/** In an app's trace, the frames of Ripstop and of Node are noise. Any other trace is kept whole. */
function withoutOwnFrames(text: string): string {
  const isFrame = (line: string): boolean => /^ +at /.test(line)
  const kept = text.split('\n').filter((line) => !(isFrame(line) && OWN_FRAME.test(line)))
  return kept.some(isFrame) ? kept.join('\n') : text
}
