/** @type {import('next').NextConfig} */
export default {
  poweredByHeader: false,
  images: { unoptimized: true },
  // Types are checked by the `typecheck` script, once, rather than again in every build.
  typescript: { ignoreBuildErrors: true },
  // These keep Next off the network, and from writing into the installed package.
  agentRules: false,
  experimental: { agentUpgrade: false, isrFlushToDisk: false },
}
