package policy

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/protocol"
)

// Settings is the Tenant, with every default filled in.
type Settings struct {
	Tenant string
	// URL has no trailing slash.
	URL string
	// Host is the URL's host name.
	Host         string
	Instructions string
	// Origins are the browser origins that may call, the tenant's own among them.
	Origins []string
	// Revisions are those served, newest first.
	Revisions     []string
	MaxBatchCalls int
	Streaming     bool
	// MCPPaths are /mcp and its aliases.
	MCPPaths       []string
	MaxStaleness   time.Duration
	AuditRetention time.Duration
	Egress         *egress.Policy

	// Issuers have their defaults filled in. One with a fault is left out.
	Issuers         []v1alpha1.Issuer
	AllowQueryToken bool
	// Dashboard and Registration are nil when they are off.
	Dashboard    *Dashboard
	Registration *Registration
	// MaxGrantDuration is the longest that an issued grant lasts, and 0 without delegation.
	MaxGrantDuration time.Duration
	// AgentRun is nil when the loop is off, or its profile can't be used.
	AgentRun *v1alpha1.AgentRun
}

// InstructionsFor returns the Tenant's instructions, or "" for an anonymous caller
// of a tenant with no public tool, who can't get them over MCP either.
func (s *Snapshot) InstructionsFor(caller *Caller) string {
	if caller.Anonymous() && !s.HasPublicTools() {
		return ""
	}
	return s.Settings.Instructions
}

func (c *compilation) compileTenant() {
	spec := c.Tenant.Spec
	settings := Settings{
		Tenant:          c.Tenant.Name,
		URL:             strings.TrimSuffix(spec.URL, "/"),
		Instructions:    spec.Instructions,
		MaxBatchCalls:   1,
		Streaming:       spec.MCP.Streaming == nil || *spec.MCP.Streaming,
		MCPPaths:        append([]string{"/mcp"}, spec.MCP.Aliases...),
		MaxStaleness:    spec.MaxStaleness.Or(time.Hour),
		AuditRetention:  spec.Audit.Retention.Or(720 * time.Hour),
		AllowQueryToken: spec.AllowQueryToken != nil && *spec.AllowQueryToken,
		Egress:          c.egressPolicy(),
	}
	if parsed, err := url.Parse(settings.URL); err == nil {
		settings.Host = parsed.Hostname()
	}
	if spec.MCP.MaxBatchCalls != nil {
		settings.MaxBatchCalls = int(*spec.MCP.MaxBatchCalls)
	}
	for _, revision := range protocol.Revisions {
		if len(spec.MCP.Versions) == 0 || slices.Contains(spec.MCP.Versions, v1alpha1.Revision(revision)) {
			settings.Revisions = append(settings.Revisions, revision)
		}
	}
	for _, origin := range append([]string{settings.URL}, spec.AllowedOrigins...) {
		settings.Origins = append(settings.Origins, canonicalOrigin(origin))
	}
	c.snapshot.Settings = settings
	status := c.newStatus(v1alpha1.KindTenant, c.Tenant.Name)
	if c.InCluster && spec.Database == nil && (spec.Replicas > 1 || spec.Autoscaling != nil) {
		status.fault(ReasonInvalid, "spec.database", "more than one replica needs a database; until it has one, the tenant runs one")
	}
	if !c.InCluster && spec.Database != nil {
		status.warn("spec.database", "it applies only in a cluster; here, use serve --database")
	}
	c.compileIssuers(status)
	c.compileDashboard(status)
	c.compileDelegation(status)
	status.conclude(ReasonReady, "The settings are in force.")
}

// canonicalOrigin writes an origin as browsers send it.
func canonicalOrigin(origin string) string {
	origin = strings.ToLower(origin)
	if strings.HasPrefix(origin, "https:") {
		return strings.TrimSuffix(origin, ":443")
	}
	return strings.TrimSuffix(origin, ":80")
}

// egressPolicy opens the namespace's Services by their addresses, not by the
// look of a name, which an ExternalName Service could point anywhere.
func (c *compilation) egressPolicy() *egress.Policy {
	policy := egress.NewPolicy(c.InCluster)
	for _, entry := range c.Tenant.Spec.Egress.Allow {
		policy.Allow(entry)
	}
	for _, service := range c.Services {
		for _, ip := range service.ClusterIPs {
			policy.Allow(ip)
		}
		if len(service.ClusterIPs) == 0 {
			// A headless Service resolves to its pods, and the cluster's DNS answers these names itself.
			name := service.Name + "." + c.Tenant.TargetNamespace() + ".svc"
			for _, host := range []string{name, name + ".cluster.local"} {
				policy.Allow(host)
				policy.Allow("*." + host)
			}
		}
	}
	return policy
}
