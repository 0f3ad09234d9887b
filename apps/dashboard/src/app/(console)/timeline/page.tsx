export { TimelinePage as default } from '@/features/timeline/timeline-page'
