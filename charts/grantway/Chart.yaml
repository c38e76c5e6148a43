apiVersion: v2
name: grantway
description: Gives each tenant an MCP gateway where a call needs both a token's scope and an owner's grant
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
keywords: [mcp, gateway, operator]
