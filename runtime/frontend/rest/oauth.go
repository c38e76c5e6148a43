package rest

import (
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/auth"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	serverMetadataPath = "/.well-known/oauth-authorization-server"
	clientPath         = "/api/v1/oauth/client"
	maxClientBytes     = 16 << 10
)

// serveOAuth answers the routes by which a client finds out how to sign in. They need no token, and no limit counts them.
func (api API) serveOAuth(x *frontend.Exchange, path string) error {
	settings := &x.State.Settings
	switch {
	case len(settings.Issuers) == 0:
		return fault.New(fault.NotFound, "This tenant has no OAuth issuer. Ask its admin for a token.")
	case path == clientPath:
		return lendClient(x, &settings.Issuers[0])
	case x.HTTP.Method != http.MethodGet && x.HTTP.Method != http.MethodHead:
		return wrongMethod(x, "GET, HEAD", "This route takes GET.")
	case path == serverMetadataPath:
		// Clients of 2025-03-26 look here, and so does any that is sent to the stand-in.
		metadata, err := api.signInMetadata(x)
		if err == nil {
			replyBare(x, http.StatusOK, metadata)
		}
		return err
	}

	described := path[len(frontend.ResourceMetadataPath):]
	resource := x.Resource(described)
	if resource == "" && described != "" {
		return fault.New(fault.NotFound, "There is no MCP endpoint at that path.")
	}
	var servers []string
	for _, issuer := range settings.Issuers {
		servers = append(servers, issuer.URL)
	}
	if settings.Issuers[0].ClientID != "" {
		if metadata, err := api.signInMetadata(x); err == nil {
			servers[0] = metadata.Issuer
		}
	}
	document := object{"resource": settings.URL + resource, "resource_name": settings.Tenant, "authorization_servers": servers, "bearer_methods_supported": []string{"header"}}
	if scopes := settings.Issuers[0].RequestScopes; len(scopes) > 0 {
		document["scopes_supported"] = scopes
	}
	replyBare(x, http.StatusOK, document)
	return nil
}

// signInMetadata is the first issuer's. For one that registers no clients the gateway stands in, to hand out
// the Tenant's clientID; the person and the tokens still go to the issuer alone. That can't work with an
// issuer that names itself in its redirects, since clients compare the name with the stand-in's.
func (api API) signInMetadata(x *frontend.Exchange) (auth.Metadata, error) {
	settings := &x.State.Settings
	metadata, err := api.Auth.Metadata(x.HTTP.Context(), settings, &settings.Issuers[0])
	if settings.Issuers[0].ClientID != "" && metadata.RegistrationEndpoint == "" && !metadata.NamesItself {
		metadata.Issuer, metadata.RegistrationEndpoint = settings.URL, settings.URL+clientPath
		// Entra takes PKCE without saying so, and clients stop if it is not said.
		metadata.AuthMethods, metadata.ChallengeMethods = []string{"none"}, []string{"S256"}
	}
	return metadata, err
}

// lendClient answers RFC 7591's registration. Nothing is stored: the issuer checks redirect URIs against its own list.
func lendClient(x *frontend.Exchange, issuer *v1alpha1.Issuer) error {
	if issuer.ClientID == "" {
		return fault.New(fault.NotFound, "Clients register at the issuer, %s.", issuer.URL)
	}
	if x.HTTP.Method != http.MethodPost {
		return wrongMethod(x, http.MethodPost, "This route takes POST.")
	}
	body, err := x.Body(maxClientBytes)
	if err != nil {
		return err
	}
	var client struct {
		RedirectURIs []string `json:"redirect_uris"`
	}
	if json.Unmarshal(body, &client) != nil || len(client.RedirectURIs) == 0 {
		replyBare(x, http.StatusBadRequest, object{"error": "invalid_client_metadata", "error_description": "The body must be a JSON object with redirect_uris."})
		return nil
	}
	replyBare(x, http.StatusCreated, object{"client_id": issuer.ClientID, "redirect_uris": client.RedirectURIs, "token_endpoint_auth_method": "none"})
	return nil
}

func replyBare(x *frontend.Exchange, status int, document any) {
	x.Reply(status, func(dst []byte) []byte { return append(dst, rawjson.Marshal(document)...) })
}
