'use client'
import { memo, type ReactNode } from 'react'
import { splitAtNames } from '@/lib/names'
import { useStore } from '@/lib/store'
import { clusterNames } from '@/live/status'
import { TextLink } from './links'
import { Code } from './ui/layout'

interface TextProps {
  text: string
  /** The app that the text is about, if that is known. */
  app?: string
}

/** Any text, a user's too, letter for letter. The names in it are links. */
export const LinkedText = memo(function LinkedText({ text, app }: TextProps): ReactNode {
  return splitAtNames(text, useStore(clusterNames), app).map((part, index) =>
    part.href === undefined ? (
      part.text
    ) : (
      <TextLink key={index} href={part.href}>
        {part.text}
      </TextLink>
    ),
  )
})

/** One of the platform's own messages, in which backticks mark a command. */
export function Message({ text, app }: TextProps): ReactNode {
  return text
    .split(/`([^`]+)`/)
    .map((part, index) =>
      index % 2 === 1 ? <Code key={index}>{part}</Code> : <LinkedText key={index} text={part} app={app} />,
    )
}
