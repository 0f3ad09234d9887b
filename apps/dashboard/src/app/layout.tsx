import type { ReactNode } from 'react'
import { APPLY_SAVED_THEME } from '@/features/frame/theme'
import './globals.css'

export default function RootLayout({ children }: { children: ReactNode }): ReactNode {
  return (
    <html lang="en" suppressHydrationWarning>
      <head>
        <script dangerouslySetInnerHTML={{ __html: APPLY_SAVED_THEME }} />
      </head>
      <body>{children}</body>
    </html>
  )
}
