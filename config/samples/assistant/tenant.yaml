# Without a url, it is served at assistant.<the chart's domain>.
apiVersion: grantway.dev/v1alpha1
kind: Tenant
metadata:
  name: assistant
spec:
  instructions: |
    You help people with the company's way of working. Use only the tools that you are offered.
    - Search the handbook with kb_search before you answer, and name the article. If it has no answer, say so.
    - Before you write an incident update, a postmortem, a review or a handover, read its skill with skill_read.
    - Look up the user's preferences with memory_search. Save one with memory_save when they ask, and never a secret.
  mcp:
    versions: ["2025-06-18"]
    aliases: [/api/v1/mcp]
    streaming: false
  builtinTools: [usage_summary]
  agentRun:
    profile: default
