export { AppsPage as default } from '@/features/apps/apps-page'
