import { RipstopError, type Settings, telemetryBatch } from '@ripstop/core'
import { ClusterFront, type Disk, type Environment, type TelemetryFeed } from '@ripstop/engine'
import { Database, Directory, openSchema, PeerNetwork } from '@ripstop/postgres'
import { InProcessNetwork } from '../environment/network.js'
import type { SharedEnvironment } from '../environment/real-environment.js'
import type { ManagerPaused } from './membership-protocol.js'
import { patiently } from './waiting.js'

/** In lease times without a manager. A change of manager takes little more than one. */
const READY_LEASES = 5

export interface Surroundings {
  shared: SharedEnvironment
  settings: Settings
  /** This engine cannot go on. The supervisor starts another. */
  restart(this: void, error: unknown): void
}

const refuse = (): Promise<never> => Promise.reject(new RipstopError('internal', 'A node on PostgreSQL keeps no files'))
const NO_DISK: Disk = {
  open: refuse,
  readFile: refuse,
  list: refuse,
  rename: refuse,
  remove: refuse,
  syncFolder: refuse,
}

/** What a node and the control plane both have: the database, the network, and a gateway's way into the cluster. */
export class Peer {
  readonly database: Database
  readonly directory: Directory
  readonly network: PeerNetwork
  readonly environment: Environment
  readonly settings: Settings
  readonly restart: Surroundings['restart']

  constructor(
    readonly name: string,
    postgresUrl: string,
    { shared, settings, restart }: Surroundings,
  ) {
    this.settings = settings
    this.restart = restart
    this.database = new Database(postgresUrl, name)
    const directory = (this.directory = new Directory(this.database))
    this.network = new PeerNetwork(name, new InProcessNetwork(), {
      addressOf: (process) => directory.nodes.get(process),
      // A manager that times leases differently could promote a primary while this node still serves reads.
      manager: () => (directory.lease?.leaseMs === settings.leaseMs && directory.lease.holder) || undefined,
    })
    this.environment = { ...shared, network: this.network, disk: NO_DISK }
  }

  /** Checks the database and reads the directory. Gives the network's key. */
  connect(): Promise<Buffer> {
    const session = this.database.session('schema')
    return patiently(async () => {
      const key = await openSchema(session)
      await this.directory.refresh()
      return key
    }).finally(() => session.disconnect())
  }

  /** Opens this process's gateway to the cluster, and keeps the directory fresh from then on. */
  startFront(incarnation: number, feed: TelemetryFeed, onPoll: () => void): ClusterFront {
    const { directory, settings, restart } = this
    const front = new RemoteFront(this.environment, settings, { name: `gateway@${this.name}`, incarnation })
    front.setAdminTokenHash(directory.adminTokenHash)
    heedPauses(front.member)
    front.member.start()
    let wasInTrouble = false
    const afterPoll = (): void => {
      const { lease, adminTokenHash, trouble } = directory
      if (wasInTrouble !== (trouble !== undefined)) {
        const message = trouble ? `Waiting for the database. ${trouble.message}` : 'The database is back'
        feed.publish(
          telemetryBatch({ logs: [{ at: Date.now(), level: trouble ? 'error' : 'info', node: this.name, message }] }),
        )
      }
      wasInTrouble = trouble !== undefined
      front.setAdminTokenHash(adminTokenHash)
      if (directory.isLeaseRenewed && lease?.leaseMs !== settings.leaseMs) {
        const problem = `leaseMs is ${settings.leaseMs} here and ${lease?.leaseMs} on ${lease?.holder}, the manager`
        throw new RipstopError('conflict', `${problem}. Every process of a cluster needs the same --set leaseMs.`)
      }
      onPoll()
    }
    directory.watch(() => front.member.term, afterPoll).catch(restart)
    return front
  }

  /** Why no manager answers. */
  explainAbsence(): string {
    const { trouble, lease, nodes, isLeaseRenewed } = this.directory
    if (trouble) return `The cluster waits for its database. ${trouble.message}`
    const address = isLeaseRenewed ? nodes.get(lease?.holder ?? '') : undefined
    return address
      ? `The manager, ${address.name}, does not answer at ${address.host}, port ${address.port}. Check its --host and --advertise.`
      : 'No node is the manager. Start one with "ripstop node --postgres URL --name NAME", and check that the database can commit.'
  }

  close(): void {
    this.network.close()
    this.database.close()
  }
}

/** A gateway on a machine that is cut off says so, so that a load balancer sends its callers elsewhere. */
class RemoteFront extends ClusterFront {
  override isReady(): boolean {
    const { heartbeatMs, leaseMs } = this.settings
    return super.isReady() && this.member.unansweredTicks * heartbeatMs <= READY_LEASES * leaseMs
  }
}

export function heedPauses(member: ClusterFront['member']): void {
  member.link.on<ManagerPaused>('managerPaused', () => (member.unansweredTicks = 0))
}
