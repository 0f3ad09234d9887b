import { RipstopError } from '@ripstop/core'

/** One server that may be the database's primary. */
export interface Server {
  /** Holds the password. */
  connectionString: string
  /** Safe to show. */
  label: string
}

const URL_PARTS = /^postgres(?:ql)?:\/\/(?:([^/?#]*)@)?([^/?#@]*)((?:[/?][^#]*)?)$/i

/** Takes one host or several, as in `postgres://user:password@a:5432,b:5432/name`. No error quotes the URL. */
export function parseServers(url: string): Server[] {
  const [, credentials, hosts, rest = ''] = URL_PARTS.exec(url.trim()) ?? []
  // An `@` in the path is the end of a password with a slash in it.
  if (hosts === undefined || /^[^?]*@/.test(rest)) refuse()
  return hosts.split(',').map((part) => {
    const host = part.trim()
    const parsed = URL.parse(`postgres://${host}${rest}`) ?? refuse()
    if ([...parsed.searchParams.keys()].some((name) => name.includes('@'))) refuse()
    const place = parsed.searchParams.get('host') ?? (parsed.host || 'localhost')
    return {
      connectionString: `postgres://${credentials ? `${credentials}@` : ''}${host}${rest}`,
      label: `${place}${parsed.pathname}`,
    }
  })
}

function refuse(): never {
  throw new RipstopError(
    'invalidArgument',
    'The PostgreSQL URL must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE. ' +
      'In a password, write / as %2F, ? as %3F and # as %23.',
  )
}
