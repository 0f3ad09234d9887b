export { AppPage as default } from '@/features/apps/app-page'
