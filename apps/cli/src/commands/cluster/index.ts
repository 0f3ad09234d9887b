import type { Command } from 'commander'
import { addActorCommands } from './actors.js'
import { addAuditCommand } from './audit.js'
import { addBackupCommands } from './backup.js'
import { addCallCommand } from './call.js'
import { addChaosCommands } from './chaos.js'
import { addDeadLetterCommands } from './dead-letters.js'
import { addDeployCommands } from './deploy.js'
import { addFaultCommands } from './faults.js'
import { addHistoryCommands } from './history.js'
import { addInspectCommand } from './inspect.js'
import { addLockCommands } from './locks.js'
import { addNodeCommands } from './nodes.js'
import { addPolicyCommands } from './policy.js'
import { addStatusCommands } from './status.js'
import { addTokenCommands } from './tokens.js'
import { addUpgradeCommands } from './upgrade.js'

const GROUPS = {
  'Manage apps:': [
    addDeployCommands,
    addUpgradeCommands,
    addCallCommand,
    addPolicyCommands,
    addDeadLetterCommands,
    addBackupCommands,
  ],
  'Look inside:': [
    addStatusCommands,
    addHistoryCommands,
    addAuditCommand,
    addInspectCommand,
    addActorCommands,
    addLockCommands,
  ],
  'Manage nodes and replicas:': [addNodeCommands],
  'Test under faults:': [addFaultCommands, addChaosCommands],
  'Control access:': [addTokenCommands],
}

/** Adds every command that talks to a running cluster. */
export function addClusterCommands(program: Command): void {
  for (const [heading, adders] of Object.entries(GROUPS)) {
    program.commandsGroup(heading)
    for (const add of adders) add(program)
  }
}
