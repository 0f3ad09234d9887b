// A backup is a folder of files. The same files travel as one tar archive, which is what the dashboard saves.
export { packFiles, unpackFiles } from './archive.js'
export { readFiles, saveBackup, verifyFolder } from './folder.js'
