package policy

// InstructionsFor returns the Tenant's instructions, or "" for an anonymous caller
// of a tenant with no public tool, who can't get them over MCP either.
func (s *Snapshot) InstructionsFor(caller *Caller) string {
	if caller.Anonymous() && !s.HasPublicTools() {
		return ""
	}
	return s.Settings.Instructions
}
