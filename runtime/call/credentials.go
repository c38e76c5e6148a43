package call

import (
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

// exchangedID is the same for each of a caller's JWTs, so that its session outlasts them.
const exchangedID = "exchanged"

// credentialsFor picks what a server is shown for a call under a grant, which may be nil:
// the owner's own, else a token in exchange for the caller's, else the server's. None stands in for another.
func (r *Request) credentialsFor(server string, grant *policy.Grant) (backend.Credentials, error) {
	if own := grant.CredentialsFor(server); own != nil {
		if own.Missing {
			return backend.Credentials{}, fault.New(fault.UpstreamUnavailable,
				"The grant %q has its owner's credentials for this tool, and they can't be used, so nothing ran. Its status says why. A retry will not help until the owner acts.", grant.Name)
		}
		return backend.Credentials{ID: own.ID, Owner: own}, nil
	}
	if handle := r.State.Backends[server]; handle == nil || !handle.ExchangesTokens {
		return backend.Credentials{}, nil
	}
	if r.jwt == "" {
		return backend.Credentials{}, fault.New(fault.PermissionDenied,
			"This tool's server acts as whoever calls, so nothing ran. It takes a token from one of the tenant's issuers, or a grant with its owner's credentials. An API key will not do.")
	}
	return backend.Credentials{ID: exchangedID, Subject: policy.Secret(r.jwt)}, nil
}

// restoreCredentials gives a question that has come back from its client the credentials of its call.
// It reports false if they have changed since, or the grant has ended.
func (r *Request) restoreCredentials(server string, asked *backend.Identity) bool {
	if asked.Credentials.ID == "" {
		return true
	}
	grant := r.State.Grant(asked.Grant)
	if grant != nil && grant.State(r.now) != policy.StateActive {
		return false
	}
	current, err := r.credentialsFor(server, grant)
	if err != nil || current.ID != asked.Credentials.ID {
		return false
	}
	asked.Credentials = current
	return true
}
