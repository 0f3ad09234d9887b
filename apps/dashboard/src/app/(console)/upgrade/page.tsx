export { UpgradePage as default } from '@/features/upgrade/upgrade-page'
