import { connect, createServer, type Server, type TLSSocket } from 'node:tls'

const IDENTITY = 'ripstop'
const HANDSHAKE_TIMEOUT_MS = 5_000

// The only cipher proves that both ends have the key, and has forward secrecy. TLS 1.3 would also let a server answer
// with a certificate in place of the key.
const PRE_SHARED_KEY_ONLY = {
  ciphers: 'ECDHE-PSK-CHACHA20-POLY1305',
  minVersion: 'TLSv1.2',
  maxVersion: 'TLSv1.2',
} as const

/** `keyOf` gives undefined until the key has been read from the database, and nobody gets in until then. */
export function createSecureServer(keyOf: () => Buffer | undefined, accept: (socket: TLSSocket) => void): Server {
  const pskCallback = (): Buffer | null => keyOf() ?? null
  const server = createServer({ ...PRE_SHARED_KEY_ONLY, pskCallback, handshakeTimeout: HANDSHAKE_TIMEOUT_MS }, accept)
  return server.on('tlsClientError', (_error, socket) => socket.destroy())
}

export function connectSecurely(host: string, port: number, key: Buffer): TLSSocket {
  return connect({
    ...PRE_SHARED_KEY_ONLY,
    host,
    port,
    pskCallback: () => ({ psk: key, identity: IDENTITY }),
    // There is no certificate to hold a name.
    checkServerIdentity: () => undefined,
  })
}
